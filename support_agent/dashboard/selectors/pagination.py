"""Keyset pagination over several querysets. Each is one range of one index, so every page has the same cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.core import signing
from django.core.exceptions import BadRequest
from django.db.models import Q, QuerySet

PAGE_SIZE = 30


@dataclass(frozen=True)
class KeysetSource:
    queryset: QuerySet[Any]
    time_field: str
    # All rows of a lower rank come first. Sources of equal rank are merged by `time_field`.
    rank: int = 0


@dataclass(frozen=True)
class KeysetPage:
    rows: list[Any]
    next_cursor: str


class SortKey(NamedTuple):
    rank: int
    timestamp: datetime
    source_index: int
    pk: Any


def get_keyset_page(sources: Sequence[KeysetSource], cursor: str, *, newest_first: bool, scope: str) -> KeysetPage:
    """`scope` identifies the list and salts the cursor's signature, so that another list rejects the cursor."""
    signer = signing.Signer(salt=f"inbox:{scope}")
    try:
        position = signer.unsign_object(cursor) if cursor else None
    except signing.BadSignature as error:
        raise BadRequest("That link does not belong to this list. Start again from its first page.") from error

    direction = "-" if newest_first else ""
    rows_by_key = {}
    for index, source in enumerate(sources):
        queryset = _filter_after(sources, index, position, newest_first) if position else source.queryset
        for row in queryset.order_by(direction + source.time_field, direction + "pk")[: PAGE_SIZE + 1]:
            rows_by_key[SortKey(source.rank, getattr(row, source.time_field), index, row.pk)] = row
    keys = sorted(rows_by_key, reverse=newest_first)
    rows = [rows_by_key[key] for key in keys[:PAGE_SIZE]]
    if len(keys) <= PAGE_SIZE:
        return KeysetPage(rows, "")
    last = keys[PAGE_SIZE - 1]
    return KeysetPage(rows, signer.sign_object([last.timestamp.isoformat(), last.source_index, str(last.pk)]))


def _filter_after(
    sources: Sequence[KeysetSource], index: int, position: list[Any], newest_first: bool
) -> QuerySet[Any]:
    """Returns the rows of `sources[index]` that sort after `position`, the previous page's last row."""
    source = sources[index]
    last_timestamp, last_index, last_pk = position
    is_later_source = index < last_index if newest_first else index > last_index
    if source.rank != sources[last_index].rank:
        return source.queryset if is_later_source else source.queryset.none()
    lookup = "lt" if newest_first else "gt"
    timestamp = datetime.fromisoformat(last_timestamp)
    after = Q(**{f"{source.time_field}__{lookup}": timestamp})
    at_or_after = Q(**{f"{source.time_field}__{lookup}e": timestamp})
    if index == last_index:
        return source.queryset.filter(at_or_after, after | Q(**{f"pk__{lookup}": last_pk}))
    return source.queryset.filter(at_or_after if is_later_source else after)
