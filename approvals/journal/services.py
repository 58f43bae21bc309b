"""Journal writes. Entries are buffered during a transaction and appended together just before it commits."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import groupby
from typing import Any
from uuid import UUID

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from approvals.db import sql
from approvals.db.writes import lock_chain_head, update_chain_head
from approvals.journal.hashing import serialize_canonical
from approvals.journal.models import GENERAL_CHAIN, Entry

# Sent after commit, with `entries`. Delivery is best-effort, so a receiver must be able to catch up from the database.
entries_appended = Signal()

_pending_entries: ContextVar[list[Entry] | None] = ContextVar("pending_entries", default=None)


@contextmanager
def journal_transaction() -> Iterator[None]:
    """A transaction that commits its entries atomically with its other writes. A nested call creates no savepoint."""
    if _pending_entries.get() is not None:
        yield
        return
    entries: list[Entry] = []
    with transaction.atomic():
        token = _pending_entries.set(entries)
        try:
            yield
        finally:
            _pending_entries.reset(token)
        if entries:
            _append_entries(entries)
            transaction.on_commit(lambda: entries_appended.send_robust(Entry, entries=entries))


@contextmanager
def journal_savepoint() -> Iterator[None]:
    """A savepoint inside `journal_transaction`. A rollback also discards the entries recorded in the block."""
    entries = _pending_entries.get()
    assert entries is not None, "journal_savepoint() requires an enclosing journal_transaction()"
    initial_count = len(entries)
    try:
        with transaction.atomic():
            yield
    except Exception:
        del entries[initial_count:]
        raise


def record_entry(
    kind: str,
    *,
    actor: str,
    chain: UUID = GENERAL_CHAIN,
    data: Mapping[str, Any] | None = None,
    content: Mapping[str, Any] | None = None,
    **labels: Any,
) -> Entry:
    """Buffers an entry. Its `seq`, `at` and `hash` are set when the outermost `journal_transaction` ends.

    `data` is permanent and `content` is erasable. `labels` are the columns that auditors filter by: `owner`, `subject`,
    `action`, `tool` and `outcome`.
    """
    entry = Entry(chain=chain, kind=kind, actor=actor, data=serialize_canonical(data or {}), **labels)
    if content:
        entry.content, entry.salt = serialize_canonical(content), os.urandom(16)
    entry.content_digest = entry.compute_content_digest()
    with journal_transaction():
        pending_entries = _pending_entries.get()
        assert pending_entries is not None
        pending_entries.append(entry)
    return entry


def _append_entries(entries: list[Entry]) -> None:
    # To prevent deadlocks, chain heads are the last locks that a transaction takes, and are locked in key order.
    for chain, chain_entries in groupby(sorted(entries, key=lambda entry: entry.chain), lambda entry: entry.chain):
        length, head = lock_chain_head(chain)
        now = timezone.now()
        for entry in chain_entries:
            length += 1
            entry.seq, entry.at = length, now
            head = entry.hash = entry.compute_hash(head)
        update_chain_head(chain, length, head)
    sql.insert_rows(entries)
