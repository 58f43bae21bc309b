"""Conditional writes on a refund's hot path. Each is one statement that checks and writes atomically."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import models
from django.utils import timezone

from approvals.db import sql


def claim_due_row[M: models.Model](model: type[M], pk: Any, claim: UUID, lease_end: datetime) -> M | None:
    """Returns the claimed row, or None if it is missing or its `due_at` has not passed."""
    statement = f"""
        UPDATE {model._meta.db_table} SET claim = %s, due_at = %s, attempts = attempts + 1
        WHERE id = %s AND due_at <= %s RETURNING {sql.get_column_list(model)}"""
    return next(iter(sql.fetch_rows(model, statement, claim, lease_end, pk, timezone.now())), None)


def insert_vote(action_id: UUID, voter_id: Any, *, approves: bool) -> bool:
    """Returns False if this voter already has a vote on this action."""
    statement = """
        INSERT INTO approvals_vote (action_id, voter_id, approves, at) VALUES (%s, %s, %s, %s)
        ON CONFLICT DO NOTHING RETURNING 1"""
    return bool(sql.execute_statement(statement, action_id, voter_id, approves, timezone.now()))


def lock_chain_head(chain: UUID) -> tuple[int, bytes]:
    """Creates the chain if it is missing, locks it until the transaction ends, and returns its length and head hash."""
    statement = """
        INSERT INTO journal_chain (key, length, head) VALUES (%s, 0, %s)
        ON CONFLICT (key) DO UPDATE SET length = journal_chain.length RETURNING length, head"""
    [(length, head)] = sql.execute_statement(statement, chain, b"")
    return length, bytes(head)


def update_chain_head(chain: UUID, length: int, head: bytes) -> None:
    sql.execute_statement("UPDATE journal_chain SET length = %s, head = %s WHERE key = %s", length, head, chain)
