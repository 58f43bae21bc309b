"""The whole journal as records, in the order that `verify_records` requires. No cursor is held between batches."""

from collections.abc import Iterator
from uuid import UUID

from django.db.models import Model, QuerySet, Sum

from approvals.journal.hashing import ArchiveRecord
from approvals.journal.models import GENERAL_CHAIN, Chain, Entry, Seal

BATCH_SIZE = 500
SEAL_BATCH_SIZE = 50


def iter_archive_records() -> Iterator[ArchiveRecord]:
    """Heads are read before entries, so a concurrent append can only make a chain longer than its head record."""
    yield {"type": "start", "version": 1, "complete": True}
    yield from (seal.to_record() for seal in _iter_in_batches(Seal.objects.all(), "number", SEAL_BATCH_SIZE))
    for chain in _iter_in_batches(Chain.objects.all(), "key"):
        yield {"type": "head", "chain": str(chain.key), "length": chain.length, "hash": chain.head.hex()}
    yield from (entry.to_record() for entry in _iter_all_entries())
    yield {"type": "end"}


def estimate_entry_count() -> int:
    """Returns the sum of the chain lengths, for progress reporting."""
    return int(Chain.objects.aggregate(total=Sum("length", default=0))["total"])


def _iter_all_entries() -> Iterator[Entry]:
    last_chain = GENERAL_CHAIN
    while batch := list(Entry.objects.filter(chain__gt=last_chain).order_by("chain", "seq")[:BATCH_SIZE]):
        yield from batch
        last_chain = batch[-1].chain
        yield from _iter_chain_entries(last_chain, seq__gt=batch[-1].seq)
    # Read last: if an erasure commits during the scan, its entry is then read after every entry that it erased.
    yield from _iter_chain_entries(GENERAL_CHAIN)


def _iter_chain_entries(key: UUID, **lower_bound: int) -> Iterator[Entry]:
    return _iter_in_batches(Entry.objects.filter(chain=key), "seq", **lower_bound)


def _iter_in_batches[M: Model](
    rows: QuerySet[M], column: str, batch_size: int = BATCH_SIZE, /, **lower_bound: object
) -> Iterator[M]:
    while batch := list(rows.filter(**lower_bound).order_by(column)[:batch_size]):
        yield from batch
        lower_bound = {f"{column}__gt": getattr(batch[-1], column)}
