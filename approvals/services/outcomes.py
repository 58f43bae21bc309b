"""Recording the outcome of a step, as reported by a worker, the provider or staff."""

from dataclasses import asdict, replace
from typing import Any

from django.utils import timezone

from approvals.db import sql
from approvals.exceptions import Conflict, NotAllowed
from approvals.handlers import LockedSubject, Voter, get_handler
from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import compute_retry_time
from approvals.models import Action
from approvals.services.follow_ups import FAILED_STEP_FOLLOW_UP, MANUAL_STEP_FOLLOW_UP, close_follow_up, open_follow_up
from approvals.services.transitions import ADVANCE_ACTION_TASK, lock_action, lock_action_and_subject, transition_action
from approvals.states import IN_PROGRESS_STATES, State
from approvals.steps import Step, StepOutcome, StepStatus, derive_action_state, get_runnable_steps


def record_outcome(
    action: Action, subject: LockedSubject, index: int, outcome: StepOutcome, *, actor: str, by_worker: bool = False
) -> None:
    """Advances step `index` to `outcome.status` if that is later, and derives the action's state from its steps.

    The caller must hold the locks on `subject` and `action`. An outcome that does not advance the step is ignored,
    unless `by_worker` is set: a worker's attempt is always journaled.
    """
    steps = action.steps
    previous_step = steps[index]
    if has_advanced := outcome.status.is_later_than(previous_step.progress):
        steps[index] = replace(
            previous_step,
            progress=outcome.status,
            by_hand=previous_step.by_hand or outcome.status == StepStatus.MANUAL,
            reference=outcome.reference or previous_step.reference,
            problem=outcome.problem,
        )
        subject.apply_step(action, steps[index])
    elif not by_worker:
        return
    _record_provider_call(action, previous_step, outcome, actor)

    changes: dict[str, Any] = {"plan": [asdict(step) for step in steps]}
    runnable_steps = get_runnable_steps(steps)
    # A worker keeps its lease while a later step is runnable. Other callers never release a worker's lease.
    if action.claim is None or (by_worker and not any(step.index > index for step in runnable_steps)):
        changes |= _schedule_next_attempt(action, runnable_steps)
    if (state := derive_action_state(steps)) == action.state:
        sql.update_row(action, changes)
        if state == State.FAILED and has_advanced:
            _record_further_failure(action, actor)
    else:
        transition_action(action, state, actor=actor, **changes)
    if has_advanced:
        _update_follow_ups(action, previous_step, steps[index])


def report_provider_outcome(action: Action, index: int, outcome: StepOutcome) -> None:
    """Records an outcome from a provider sync.

    It may be a duplicate, be out of order, or arrive before the worker has recorded the result of its own send.
    """
    with lock_action_and_subject(action) as (action, subject):
        if action.steps[index].progress != StepStatus.WAITING:
            record_outcome(action, subject, index, outcome, actor="provider")


def complete_manual_step(action: Action, index: int, staff: Voter, *, succeeded: bool, note: str) -> Action:
    """`note` is the reference of the step if `succeeded`, and otherwise the failure reason shown to the customer."""
    with lock_action_and_subject(action) as (action, subject):
        if index >= len(action.steps) or action.steps[index].progress != StepStatus.MANUAL:
            raise Conflict("This task is no longer open.")
        if denial_reason := get_handler(action).get_denial_reason(action, staff):
            raise NotAllowed(denial_reason)
        if succeeded:
            outcome = StepOutcome(StepStatus.SUCCEEDED, reference=note)
        else:
            outcome = StepOutcome(StepStatus.FAILED, problem="not_possible")
            sql.update_row(action, {"explanation": note})
        record_outcome(action, subject, index, outcome, actor=staff.actor)
    return action


def request_immediate_retry(action: Action, staff: Voter) -> Action:
    """Makes `action` due now, unless a worker has claimed it. The worker still looks a step up before resending it."""
    with lock_action(action) as action:
        if action.state not in IN_PROGRESS_STATES | {State.APPROVED}:
            raise Conflict("This request is not being carried out.")
        if action.claim is None:
            sql.update_row(action, {"due_at": timezone.now()})
            enqueue_on_commit(ADVANCE_ACTION_TASK, action.pk)
        action.record_entry("decision", actor=staff.actor, outcome="check_now")
    return action


def _record_provider_call(action: Action, step: Step, outcome: StepOutcome, actor: str) -> None:
    fields = {"step": step.label, "reference": outcome.reference, "problem": outcome.problem, "reply": outcome.reply}
    data = {key: value for key, value in fields.items() if value}
    status = "unknown" if outcome.status == StepStatus.SENT else outcome.status
    action.record_entry("provider_call", actor=actor, outcome=status, data=data)


def _schedule_next_attempt(action: Action, runnable_steps: list[Step]) -> dict[str, Any]:
    """Returns the changes that release the lease. An unsent step is enqueued now; others are polled with backoff."""
    if any(step.progress == StepStatus.WAITING for step in runnable_steps):
        enqueue_on_commit(ADVANCE_ACTION_TASK, action.pk)
        return {"claim": None, "due_at": timezone.now()}
    return {"claim": None, "due_at": compute_retry_time(action.attempts) if runnable_steps else None}


def _record_further_failure(action: Action, actor: str) -> None:
    """Corrects the previous customer message, which reported the newly failed step as done.

    The action is already `FAILED`, so there is no transition that would produce a message.
    """
    message = get_handler(action).build_customer_message(action, State.SUCCEEDED)
    action.record_entry(
        "action", actor=actor, outcome=action.state, data={"from": action.state}, content={"text": message}
    )


def _update_follow_ups(action: Action, previous_step: Step, step: Step) -> None:
    key = step.get_idempotency_key(action.pk)
    if previous_step.progress == StepStatus.MANUAL:
        close_follow_up(MANUAL_STEP_FOLLOW_UP, key)
    if step.progress == StepStatus.MANUAL:
        open_follow_up(MANUAL_STEP_FOLLOW_UP, key, f"{step.label}. {step.problem}".strip(), action=action)
    if step.progress == StepStatus.FAILED:
        summary = f"Failed: {step.label} ({step.problem}). Settle what remains with the customer."
        open_follow_up(FAILED_STEP_FOLLOW_UP, key, summary, action=action)
