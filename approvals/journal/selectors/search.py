"""Keyset pagination of the journal. A traversal returns, once each, the entries that existed at its first page."""

import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db import connection
from django.db.models import Max, QuerySet

from approvals.journal.models import Entry
from approvals.journal.selectors.facets import list_entries_by_facet

DEFAULT_PAGE_SIZE = 500
WRITER_TIMEOUT_SECONDS = 5
WRITER_POLL_SECONDS = 0.002
OPEN_WRITERS_SQL = """
    SELECT virtualtransaction FROM pg_locks
    WHERE relation = 'journal_entry'::regclass AND mode = 'RowExclusiveLock' AND pid <> pg_backend_pid()
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


class JournalBusy(Exception):
    """A writer did not finish within `WRITER_TIMEOUT_SECONDS`, so a page read now could skip its entries."""


@dataclass(frozen=True)
class EntryQuery:
    chain: UUID | None = None
    owner: int | None = None
    subjects: Collection[str] = ()
    # Required values, keyed by any of `FACET_COLUMNS`.
    labels: Mapping[str, str] = field(default_factory=dict)
    since: datetime | None = None
    before: datetime | None = None


@dataclass(frozen=True)
class EntryCursor:
    """The position of the last entry returned, and `horizon`, the highest id that the traversal includes.

    The field names are the keys of signed cursors that clients hold, so they are never renamed.
    """

    at: datetime
    seq: int
    id: int
    horizon: int


@dataclass(frozen=True)
class EntryPage:
    entries: list[Entry]
    next: EntryCursor | None


def get_entry_page(
    query: EntryQuery, after: EntryCursor | None = None, *, size: int = DEFAULT_PAGE_SIZE, newest_first: bool = False
) -> EntryPage:
    """Orders by `seq` if `query.chain` is set, and otherwise by `(at, id)`."""
    horizon = after.horizon if after else _get_horizon(wait_for_writers=query.chain is None)
    entries = Entry.objects.filter(id__lte=horizon)
    if query.chain is not None:
        entries = _filter_by_time(entries, query, None, newest_first)
        entries = _filter_by_chain(entries, query.chain, after, newest_first)
    else:
        entries = _filter_by_time(entries, query, after, newest_first)
    if query.owner is not None:
        entries = entries.filter(owner=query.owner)
    if query.subjects:
        # `subject__gt` repeats the condition of the partial index, so that the planner can use it.
        entries = entries.filter(subject__in=query.subjects, subject__gt="")
    if query.labels and query.chain is None and query.owner is None and not query.subjects:
        rows = list_entries_by_facet(entries, query.labels, size + 1, newest_first=newest_first)
    else:
        rows = list(entries.filter(**query.labels)[: size + 1])
    if len(rows) <= size:
        return EntryPage(rows, None)
    last_entry = rows[size - 1]
    return EntryPage(rows[:size], EntryCursor(last_entry.at, last_entry.seq, last_entry.pk, horizon))


def iter_entries(query: EntryQuery, first_page: EntryPage) -> Iterator[Entry]:
    """Yields the entries of `first_page` and of every later page. No database cursor is held between pages."""
    page = first_page
    yield from page.entries
    while page.next:
        page = get_entry_page(query, page.next)
        yield from page.entries


def _filter_by_chain(
    entries: QuerySet[Entry], chain: UUID, after: EntryCursor | None, newest_first: bool
) -> QuerySet[Entry]:
    if after:
        entries = entries.filter(seq__lt=after.seq) if newest_first else entries.filter(seq__gt=after.seq)
    return entries.filter(chain=chain).order_by("-seq" if newest_first else "seq")


def _filter_by_time(
    entries: QuerySet[Entry], query: EntryQuery, after: EntryCursor | None, newest_first: bool
) -> QuerySet[Entry]:
    # The cursor replaces the period's bound on its side. Given two bounds on one side, SQLite may seek to the looser.
    if after and newest_first:
        entries = entries.filter(at__lte=after.at).exclude(at=after.at, id__gte=after.id)
    elif query.before:
        entries = entries.filter(at__lt=query.before)
    if after and not newest_first:
        entries = entries.filter(at__gte=after.at).exclude(at=after.at, id__lte=after.id)
    elif query.since:
        entries = entries.filter(at__gte=query.since)
    return entries.order_by("-at", "-id") if newest_first else entries.order_by("at", "id")


def _get_horizon(*, wait_for_writers: bool) -> int:
    """Returns an id at or below which no further entry can become visible.

    PostgreSQL commits ids out of order, except within one chain. A transaction that has allocated a lower id already
    holds a `RowExclusiveLock` on the table, so it is sufficient to wait for the current holders to finish. The wait is
    short, because entries are inserted just before commit, and it takes no lock.
    """
    max_id: int = Entry.objects.aggregate(max_id=Max("id", default=0))["max_id"]
    if wait_for_writers and connection.vendor == "postgresql":
        deadline = time.monotonic() + WRITER_TIMEOUT_SECONDS
        writers = _get_open_writers()
        while writers and (writers := writers & _get_open_writers()):
            if time.monotonic() > deadline:
                raise JournalBusy(
                    "A write to the log has not finished, so a page could miss entries. Please try again."
                )
            time.sleep(WRITER_POLL_SECONDS)
    return max_id


def _get_open_writers() -> set[tuple[str]]:
    with connection.cursor() as cursor:
        cursor.execute(OPEN_WRITERS_SQL)
        return set(cursor.fetchall())
