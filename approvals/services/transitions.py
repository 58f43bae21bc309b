"""Locking and state transitions. `transition_action` is the only code that changes `Action.state`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.utils import timezone

from approvals.db import sql
from approvals.exceptions import Conflict, StaleAction
from approvals.handlers import LockedSubject, get_handler
from approvals.jobs.broker import enqueue_on_commit
from approvals.journal.services import journal_transaction
from approvals.models import Action
from approvals.services.follow_ups import STUCK_ACTION_FOLLOW_UP, close_follow_up, escalate_action
from approvals.states import DROPPED_STATES, TRANSITIONS, UNSENT_STATES, State

ADVANCE_ACTION_TASK = "approvals.tasks.advance_action"
ATTEMPTS_BEFORE_ALERT = 5


@contextmanager
def lock_action(action: Action) -> Iterator[Action]:
    """Opens a transaction and yields `action` reloaded under its row lock.

    This is sufficient for a change that neither reserves nor pays money. Otherwise use `lock_action_and_subject`.
    """
    with journal_transaction():
        yield sql.get_row(Action, action.pk, lock=True)


@contextmanager
def lock_action_and_subject(action: Action) -> Iterator[tuple[Action, LockedSubject]]:
    """Like `lock_action`, but locks the subject first, which serializes all actions that draw on its balance.

    To prevent deadlocks, every transaction locks in this order: conversation, order (the subject), action, customer,
    counters, chain heads.
    """
    with journal_transaction():
        subject = get_handler(action).lock_subject(action)
        yield sql.get_row(Action, action.pk, lock=True), subject


def transition_action(action: Action, new_state: State, *, actor: str, **changes: Any) -> None:
    """Sets `new_state` and `changes`, and journals the transition in the caller's transaction.

    The update is conditional on the stored state being `action.state`, so of two concurrent transitions one raises
    `Conflict`. So does a transition that is not in `TRANSITIONS`.
    """
    previous_state = action.state
    was_stuck = action.attempts >= ATTEMPTS_BEFORE_ALERT
    if new_state not in TRANSITIONS.get(previous_state, ()):
        raise build_state_conflict(action)
    lease_changes = _build_lease_changes(action, new_state, changes)
    changes = {"state": new_state, "changed_at": timezone.now(), **lease_changes, **changes}
    if not sql.update_row(action, changes, state=previous_state):
        raise Conflict("This request has just changed. Please look at it again.")
    message = get_handler(action).build_customer_message(action, previous_state)
    content = {"text": message} if message else None
    action.record_entry("action", actor=actor, outcome=new_state, data={"from": previous_state}, content=content)
    if was_stuck and new_state != State.UNKNOWN:
        close_follow_up(STUCK_ACTION_FOLLOW_UP, action.pk)
    if new_state == State.APPROVED:
        enqueue_on_commit(ADVANCE_ACTION_TASK, action.pk)


def mark_stale(action: Action, error: StaleAction) -> None:
    transition_action(action, State.STALE, actor="system", explanation=str(error))
    if error.needs_escalation:
        escalate_action(action, f"A request on {action.subject} could not go ahead. {error}")


def expire_if_overdue(action: Action) -> bool:
    if action.state not in UNSENT_STATES or not action.is_overdue:
        return False
    transition_action(action, State.EXPIRED, actor="system")
    if action.confirmed_at:
        escalate_action(action, f"A request on {action.subject} expired before it was carried out.")
    return True


def build_state_conflict(action: Action) -> Conflict:
    """Builds the error for a request that came too late, with the current state and the votes already cast."""
    votes = action.votes.select_related("voter").order_by("at")
    decisions = [f"{vote.voter.get_username()} {'approved' if vote.approves else 'rejected'} it" for vote in votes]
    message = f"This request is now: {action.get_state_display().lower()}."
    return Conflict(message, *decisions)


def _build_lease_changes(action: Action, new_state: State, changes: dict[str, Any]) -> dict[str, Any]:
    """Returns the lease fields for a transition before the first send, and nothing for later transitions.

    Clearing `claim` fences out a worker that has claimed the action but not yet started it, as on a withdrawal.
    """
    due_at: datetime | None
    if new_state == State.APPROVED:
        due_at = timezone.now()
    elif new_state == State.AWAITING_APPROVAL:
        due_at = changes.get("expires_at", action.expires_at)
    elif new_state in DROPPED_STATES or new_state == State.REJECTED:
        due_at = None
    else:
        return {}
    return {"due_at": due_at, "claim": None, "attempts": 0, "paused_at": None}
