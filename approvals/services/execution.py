"""The worker's processing of an action. No other code sends a step.

Two invariants let a worker die at any point without a step being repeated or lost:

1. A step's `SENT` status is committed before its request is sent.
2. Every send is preceded by a look-up, except the first send of step 0 by the worker that started the execution.

A worker that stalls past its lease can still send, under the same idempotency key as its successor. Its next write
raises `LeaseLost`.
"""

import logging
from dataclasses import asdict, replace
from typing import Any
from uuid import UUID

from django.db import close_old_connections

from approvals.db import sql
from approvals.exceptions import ServiceUnavailable, StaleAction
from approvals.handlers import ActionHandler, get_handler
from approvals.jobs.leases import LeaseLost, acquire_lease, compute_retry_time, lock_leased_row, release_lease
from approvals.journal.services import journal_transaction
from approvals.models import Action
from approvals.services.follow_ups import STUCK_ACTION_FOLLOW_UP, open_follow_up
from approvals.services.outcomes import record_outcome
from approvals.services.proposals import reauthorize_action
from approvals.services.transitions import ATTEMPTS_BEFORE_ALERT, expire_if_overdue, mark_stale, transition_action
from approvals.states import UNSENT_STATES, State
from approvals.steps import Step, StepOutcome, StepStatus, get_runnable_steps

logger = logging.getLogger(__name__)


def process_action(action_id: UUID) -> None:
    """Runs the work that is due for an action. An early, duplicate or concurrent call gets no lease and returns."""
    with acquire_lease(Action, action_id) as action:
        if action is None:
            return
        try:
            _process_leased_action(action)
        except LeaseLost:
            raise
        except ServiceUnavailable as error:
            _schedule_retry(action, str(error))
        except Exception as error:  # retried with backoff, so that one bad row cannot cause a crash loop
            logger.exception("action %s could not be advanced", action.pk)
            close_old_connections()
            _schedule_retry(action, type(error).__name__)
        if action.attempts >= ATTEMPTS_BEFORE_ALERT:
            _alert_if_stuck(action)


def _process_leased_action(action: Action) -> None:
    if action.state in UNSENT_STATES and (action.state != State.APPROVED or action.is_overdue):
        _expire_or_reschedule(action)
        return
    handler = get_handler(action)
    last_index = -1  # each step is attempted at most once under one lease
    if action.state == State.APPROVED:
        action = _start_execution(action, handler)
        if action.state != State.EXECUTING:
            return
        first_step = action.steps[0]
        action = _commit_outcome(action, handler, first_step, handler.send_step(action, first_step))
        last_index = first_step.index
    while step := next((step for step in get_runnable_steps(action.steps) if step.index > last_index), None):
        if action.claim is None:  # `record_outcome` has released the lease
            return
        outcome = _look_up_or_send_step(action, handler, step)
        action = _commit_outcome(action, handler, step, outcome)
        last_index = step.index
    if action.claim:
        _release_action(action)


def _start_execution(action: Action, handler: ActionHandler) -> Action:
    """Authorizes `action` a final time, against refreshed facts, the current rules and the voters' current roles.

    If it passes, one transaction sets `EXECUTING` and marks step 0 `SENT`. From then on the action cannot be withdrawn,
    expire or become stale.
    """
    try:
        replies = handler.refresh_subject(action)
    except StaleAction as error:
        with journal_transaction():
            action = lock_leased_row(action)
            mark_stale(action, error)
        return action
    with journal_transaction():
        subject = handler.lock_subject(action)
        action = lock_leased_row(action)
        for reply in replies:
            action.record_entry("provider_call", actor="worker", outcome="read", data={"reply": reply})
        if reauthorize_action(action, subject):
            transition_action(action, State.EXECUTING, actor="worker", plan=_build_plan_with_sent_step(action, 0))
            if not action.plan:
                transition_action(action, State.SUCCEEDED, actor="worker", claim=None, due_at=None)
    return action


def _look_up_or_send_step(action: Action, handler: ActionHandler, step: Step) -> StepOutcome:
    if known_outcome := handler.look_up_step(action, step):
        return known_outcome
    with journal_transaction():
        action = lock_leased_row(action)
        # Read under the lock, because a provider sync may have advanced the step since the look-up.
        status = StepStatus(action.steps[step.index].progress)
        if status.is_later_than(StepStatus.SENT):
            return StepOutcome(status)  # never resent, even though the look-up found nothing
        sql.update_row(action, {"plan": _build_plan_with_sent_step(action, step.index)})
    outcome = handler.send_step(action, step)
    if outcome.status == StepStatus.FAILED and step.progress == StepStatus.SENT:
        # A resend can be rejected because the earlier request took effect between the look-up and the resend.
        return handler.look_up_step(action, step) or outcome
    return outcome


def _commit_outcome(action: Action, handler: ActionHandler, step: Step, outcome: StepOutcome) -> Action:
    with journal_transaction():
        subject = handler.lock_subject(action)
        action = lock_leased_row(action)
        record_outcome(action, subject, step.index, outcome, actor="worker", by_worker=True)
    return action


def _build_plan_with_sent_step(action: Action, index: int) -> list[dict[str, Any]]:
    return [asdict(replace(step, progress=StepStatus.SENT) if step.index == index else step) for step in action.steps]


def _expire_or_reschedule(action: Action) -> None:
    with journal_transaction():
        action = lock_leased_row(action)
        if not expire_if_overdue(action):
            release_lease(action, action.expires_at)


def _release_action(action: Action) -> None:
    with journal_transaction():
        action = lock_leased_row(action)
        release_lease(action, compute_retry_time(action.attempts) if get_runnable_steps(action.steps) else None)


def _schedule_retry(action: Action, problem: str) -> None:
    with journal_transaction():
        action = lock_leased_row(action)
        action.record_entry("provider_call", actor="worker", outcome="unavailable", data={"problem": problem})
        if action.state == State.EXECUTING and any(step.progress == StepStatus.SENT for step in action.steps):
            transition_action(action, State.UNKNOWN, actor="worker")
        release_lease(action, compute_retry_time(action.attempts))


def _alert_if_stuck(action: Action) -> None:
    """Opens a follow-up for staff. Retries continue with backoff, so the action can still finish without them."""
    with journal_transaction():
        action = sql.get_row(Action, action.pk, lock=True)
        if action.state in (State.APPROVED, State.EXECUTING, State.UNKNOWN):
            summary = f"No clear answer after {action.attempts} attempts. The money stays reserved and we keep trying."
            open_follow_up(STUCK_ACTION_FOLLOW_UP, action.pk, summary, action=action)
