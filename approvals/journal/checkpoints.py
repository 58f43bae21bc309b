"""Checkpoints that let a consumer process each journal entry exactly once, without coordinating with writers."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from typing import Any

from django.db import models
from django.utils import timezone

from approvals.journal.models import Entry

CHECKPOINT_BATCH_SIZE = 2_000
CHECKPOINT_COLUMNS = ("id", "chain", "seq", "at", "kind", "actor", "subject", "action", "tool", "outcome", "data")
# Longer than any transaction, so an id that is still missing after this time was rolled back.
GAP_RETENTION = timedelta(days=1)


@dataclass(frozen=True)
class EntryBatch:
    entries: list[Any]  # named tuples of CHECKPOINT_COLUMNS
    last_id: int
    gaps: list[list[int]]


class JournalCheckpoint(models.Model):
    """A consumer's position in the journal. `moves` is its version number for optimistic locking.

    PostgreSQL allocates ids before commit, so an id below `last_id` can become visible later. `gaps` holds the ranges
    of missing ids, which `read_batch` queries again.
    """

    last_id = models.BigIntegerField(default=0)
    gaps = models.JSONField(default=list, help_text="Each is its first id, its last id, and when it was noticed.")
    moves = models.BigIntegerField(default=0)
    moved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True

    def read_batch(self) -> EntryBatch:
        now = int(timezone.now().timestamp())
        rows = Entry.objects.order_by("pk").values_list(*CHECKPOINT_COLUMNS, named=True)
        entries: list[Any] = []
        gaps: list[list[int]] = []
        for gap_start, gap_end, detected_at in self.gaps:
            late_entries = list(rows.filter(pk__range=(gap_start, gap_end))[:CHECKPOINT_BATCH_SIZE])
            entries += late_entries
            if late_entries or now - detected_at < GAP_RETENTION.total_seconds():
                gaps += _find_gaps(gap_start, gap_end, late_entries, detected_at)
        new_entries = list(rows.filter(pk__gt=self.last_id)[:CHECKPOINT_BATCH_SIZE])
        last_id = new_entries[-1].id if new_entries else self.last_id
        gaps += _find_gaps(self.last_id + 1, last_id, new_entries, now)
        return EntryBatch(entries + new_entries, last_id, gaps)

    def advance_past(self, batch: EntryBatch) -> bool:
        """Call this first in the transaction that stores the results of `batch`.

        Returns False if another consumer has changed the checkpoint meanwhile. The results are then discarded.
        """
        return self.update_if_current(last_id=batch.last_id, gaps=batch.gaps)

    def update_if_current(self, **changes: Any) -> bool:
        unchanged_row = type(self)._default_manager.filter(pk=self.pk, moves=self.moves)
        return bool(unchanged_row.update(moves=self.moves + 1, moved_at=timezone.now(), **changes))


def _find_gaps(first_id: int, last_id: int, entries: list[Any], detected_at: int) -> list[list[int]]:
    """Returns `[start, end, detected_at]` for each run of ids in `first_id..last_id` that `entries` lacks."""
    ids = [entry.id for entry in entries]
    adjacent_ids = pairwise([first_id - 1, *ids, last_id + 1])
    return [[lower_id + 1, upper_id - 1, detected_at] for lower_id, upper_id in adjacent_ids if upper_id - lower_id > 1]
