"""Reads of actions, votes and follow-ups. They are raw SQL because they are on a refund's hot path."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.contrib.auth import get_user_model

from approvals.db import sql
from approvals.models import Action


def find_action(action_id: UUID) -> Action | None:
    return sql.select_first_row(Action, "id = %s", action_id)


def list_subject_actions(subject: str) -> list[Action]:
    """Oldest first."""
    return sql.select_rows(Action, "subject = %s ORDER BY created_at", subject)


def list_recent_actions(owner: int, limit: int) -> list[Action]:
    """Returns the `limit` newest actions of `owner`, oldest first."""
    return sql.select_rows(Action, "owner = %s ORDER BY created_at DESC LIMIT %s", owner, limit)[::-1]


def list_confirmed_actions(owner: int, currency: str, since: datetime) -> list[Action]:
    return sql.select_rows(Action, "owner = %s AND currency = %s AND confirmed_at > %s", owner, currency, since)


def list_chain_actions(owner: int, chain: UUID) -> list[Action]:
    """Returns the actions that have an entry on `chain`, oldest first.

    `Action.chain` is not used: it changes when the action is requested again in a later conversation, and the earlier
    conversation must still show the action's current state.
    """
    condition = """
        owner = %s AND EXISTS (SELECT 1 FROM journal_entry WHERE action = approvals_action.id AND chain = %s)
        ORDER BY created_at"""
    return sql.select_rows(Action, condition, owner, chain)


def list_approvers(action: Action) -> list[Any]:
    """Returns the users who approved `action`, including any who are no longer eligible."""
    condition = "id IN (SELECT voter_id FROM approvals_vote WHERE action_id = %s AND approves)"
    return sql.select_rows(get_user_model(), condition, action.pk)


def has_open_follow_up(kind: str, key: object) -> bool:
    statement = "SELECT 1 FROM approvals_followup WHERE key = %s AND kind = %s AND closed_at IS NULL"
    return bool(sql.execute_statement(statement, str(key), kind))
