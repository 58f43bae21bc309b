"""Reads of one conversation's journal entries. They are raw SQL because every turn runs them."""

from collections.abc import Mapping, Sequence
from uuid import UUID

from approvals.db import sql
from approvals.journal.hashing import serialize_canonical
from approvals.journal.models import Entry


def list_entries_after(chain: UUID, seq: int, kinds: Sequence[str]) -> list[Entry]:
    condition = f"chain = %s AND seq > %s AND kind IN ({', '.join(['%s'] * len(kinds))}) ORDER BY seq"
    return sql.select_rows(Entry, condition, chain, seq, *kinds)


def has_outcome_after(chain: UUID, seq: int, outcome: str) -> bool:
    statement = "SELECT 1 FROM journal_entry WHERE chain = %s AND seq > %s AND outcome = %s"
    return bool(sql.execute_statement(statement, chain, seq, outcome))


def has_message_with_data(chain: UUID, data: Mapping[str, str]) -> bool:
    """The stored JSON is compared as text, so `data` must have its keys in the stored order."""
    statement = "SELECT 1 FROM journal_entry WHERE chain = %s AND kind = 'message' AND data = %s"
    return bool(sql.execute_statement(statement, chain, serialize_canonical(data)))


def find_latest_tool_entry(chain: UUID, tool: str, subject: str) -> Entry | None:
    condition = "chain = %s AND tool = %s AND subject = %s ORDER BY seq DESC LIMIT 1"
    return sql.select_first_row(Entry, condition, chain, tool, subject)
