"""An action before execution: creation, the customer's confirmation or withdrawal, and re-evaluation of the rules."""

import hashlib
import json
import secrets
from dataclasses import asdict, replace
from datetime import datetime

from django.utils import timezone

from approvals.db import sql
from approvals.exceptions import Conflict, StaleAction
from approvals.handlers import LockedSubject, ReviewStage, Verdict
from approvals.models import Action, Origin
from approvals.services.transitions import (
    build_state_conflict,
    expire_if_overdue,
    lock_action,
    lock_action_and_subject,
    mark_stale,
    transition_action,
)
from approvals.services.votes import DIGEST_MISMATCH_MESSAGE, has_required_approvals, require_state_and_digest
from approvals.states import UNSENT_STATES, State
from approvals.steps import Step


def create_action(action: Action, steps: list[Step], verdict: Verdict, *, actor: str) -> Action:
    """Computes the digest of `action` and inserts it. The caller must hold the lock on its subject."""
    action.plan = [asdict(replace(step, index=index)) for index, step in enumerate(steps)]
    permanent_fields = {"amount_cents": action.amount_cents, "currency": action.currency, "origin": action.origin}
    erasable_fields = {"arguments": action.arguments, "preview": action.preview}
    # The salt is erased with the arguments, so that they cannot be recovered from the digest by brute force.
    salt = secrets.token_hex(16)
    digest_input = [salt, str(action.pk), action.tool, action.subject, permanent_fields, erasable_fields, action.plan]
    action.digest = hashlib.sha256(json.dumps(digest_input, sort_keys=True).encode()).hexdigest()
    action.verdict = verdict.report
    action.approvals_needed = verdict.approvals_needed
    action.due_at = action.expires_at = _compute_expiry_time(verdict)
    sql.insert_rows([action])
    _record_verdict(action, verdict, ReviewStage.PROPOSAL)
    data = permanent_fields | {"digest": action.digest, "steps": [step.label for step in steps]}
    action.record_entry(
        "action", actor=actor, outcome=action.state, data=data, content=erasable_fields | {"salt": salt}
    )
    return action


def confirm_action(action: Action, digest: str, *, actor: str = "customer") -> Action:
    """Records the customer's confirmation of `digest` and evaluates the rules again.

    Unless the action is stale, it now reserves its amount. The subject's lock serializes confirmations, so two actions
    cannot reserve the same balance.
    """
    with lock_action_and_subject(action) as (action, subject):
        require_state_and_digest(action, State.AWAITING_CUSTOMER, digest)
        if not expire_if_overdue(action):
            action.record_entry("decision", actor=actor, outcome="confirmed", data={"digest": digest})
            if verdict := _review_or_mark_stale(action, subject, ReviewStage.CONFIRMATION):
                is_approved = has_required_approvals(action, verdict.approvals_needed)
                new_state = State.APPROVED if is_approved else State.AWAITING_APPROVAL
                _transition_with_verdict(action, new_state, verdict, confirmed_at=timezone.now())
            return action
    # Raised outside the transaction, so that the expiry commits.
    raise build_state_conflict(action)


def withdraw_action(action: Action, digest: str, *, actor: str = "customer") -> Action:
    with lock_action(action) as action:
        if action.digest != digest:
            raise Conflict(DIGEST_MISMATCH_MESSAGE)
        if action.origin == Origin.RETURN_REFUND:
            raise Conflict("This follows from a request that has been carried out, so it cannot be withdrawn.")
        transition_action(action, State.WITHDRAWN, actor=actor)
    return action


def recheck_action(action: Action) -> Action:
    """Re-evaluates an unsent action after a change to its subject, the policy or a voter's role."""
    with lock_action_and_subject(action) as (action, subject):
        if action.state in UNSENT_STATES:
            reauthorize_action(action, subject)
    return action


def reauthorize_action(action: Action, subject: LockedSubject) -> bool:
    """Evaluates the rules on current facts, and returns whether `action` is still `APPROVED`.

    An action that no longer passes becomes `EXPIRED` or `STALE`, or returns to `AWAITING_APPROVAL`. The caller must
    hold the locks on `subject` and `action`.
    """
    if expire_if_overdue(action) or not (verdict := _review_or_mark_stale(action, subject, ReviewStage.RECHECK)):
        return False
    if action.state == State.APPROVED and not has_required_approvals(action, verdict.approvals_needed):
        _transition_with_verdict(action, State.AWAITING_APPROVAL, verdict)
    elif action.state == State.AWAITING_APPROVAL and verdict.approvals_needed > action.approvals_needed:
        sql.update_row(action, {"verdict": verdict.report, "approvals_needed": verdict.approvals_needed})
    return action.state == State.APPROVED


def _review_or_mark_stale(action: Action, subject: LockedSubject, stage: ReviewStage) -> Verdict | None:
    try:
        verdict = subject.review_action(action, stage)
    except StaleAction as error:
        mark_stale(action, error)
        return None
    _record_verdict(action, verdict, stage)
    return verdict


def _transition_with_verdict(action: Action, new_state: State, verdict: Verdict, **changes: datetime) -> None:
    verdict_fields = {"verdict": verdict.report, "approvals_needed": verdict.approvals_needed}
    transition_action(
        action, new_state, actor="system", expires_at=_compute_expiry_time(verdict), **verdict_fields, **changes
    )


def _record_verdict(action: Action, verdict: Verdict, stage: ReviewStage) -> None:
    outcome = "review" if verdict.approvals_needed else "allow"
    data = {"stage": stage, "approvals_needed": verdict.approvals_needed, **verdict.report}
    action.record_entry("verdict", actor="system", outcome=outcome, data=data)


def _compute_expiry_time(verdict: Verdict) -> datetime | None:
    return None if verdict.expiry_timeout is None else timezone.now() + verdict.expiry_timeout
