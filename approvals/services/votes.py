"""Staff decisions on an action: approval, rejection, reopening, and pausing its expiry."""

from datetime import timedelta

from django.utils import timezone

from approvals.db import sql
from approvals.db.writes import insert_vote
from approvals.exceptions import Conflict, NotAllowed
from approvals.handlers import Voter, get_handler
from approvals.models import Action
from approvals.selectors import list_approvers
from approvals.services.transitions import build_state_conflict, expire_if_overdue, lock_action, transition_action
from approvals.states import State

DIGEST_MISMATCH_MESSAGE = "That is not the request as it stands. Please look at it again."
MAX_EXPIRY_PAUSE = timedelta(days=7)
# The minimum time from approval to `expires_at`, so that a late approval does not expire before a worker executes it.
MIN_EXECUTION_WINDOW = timedelta(hours=24)


def approve_action(action: Action, digest: str, voter: Voter) -> Action:
    with lock_action(action) as action:
        require_state_and_digest(action, State.AWAITING_APPROVAL, digest)
        if not expire_if_overdue(action):
            cast_vote(action, voter, approves=True)
            # `cast_vote` has checked this voter's eligibility, so a single approval needs no query.
            if action.approvals_needed <= 1 or has_required_approvals(action, action.approvals_needed):
                now = timezone.now()
                expires_at = action.expires_at and max(action.expires_at, now + MIN_EXECUTION_WINDOW)
                transition_action(action, State.APPROVED, actor=voter.actor, decided_at=now, expires_at=expires_at)
            return action
    # Raised outside the transaction, so that the expiry commits.
    raise build_state_conflict(action)


def reject_action(action: Action, digest: str, voter: Voter, reason: str) -> Action:
    """One rejection is final, and replaces an earlier approval by `voter`. The customer reads `reason`."""
    with lock_action(action) as action:
        require_state_and_digest(action, State.AWAITING_APPROVAL, digest)
        action.votes.filter(voter=voter.pk).delete()
        cast_vote(action, voter, approves=False, reason=reason)
        transition_action(action, State.REJECTED, actor=voter.actor, decided_at=timezone.now(), explanation=reason)
    return action


def reopen_action(action: Action, staff: Voter) -> Action:
    """Allows the customer to request a rejected action again. This action stays `REJECTED`."""
    with lock_action(action) as action:
        if action.state != State.REJECTED or action.reopened_at:
            raise Conflict("This request has no rejection to lift.")
        require_eligible_voter(action, staff)
        sql.update_row(action, {"reopened_at": timezone.now()})
        action.record_entry("decision", actor=staff.actor, outcome="reopened")
    return action


def pause_expiry(action: Action, staff: Voter) -> Action:
    """Pauses the expiry while a question to the customer is unanswered, for at most `MAX_EXPIRY_PAUSE`.

    The full pause is added to `expires_at` now, and `resume_expiry` subtracts the unused part.
    """
    with lock_action(action) as action:
        require_state_and_digest(action, State.AWAITING_APPROVAL, action.digest)
        if action.expires_at and not action.paused_at:
            expires_at = action.expires_at + MAX_EXPIRY_PAUSE
            sql.update_row(action, {"paused_at": timezone.now(), "expires_at": expires_at, "due_at": expires_at})
            action.record_entry("decision", actor=staff.actor, outcome="paused")
    return action


def resume_expiry(action: Action) -> None:
    with lock_action(action) as action:
        if action.paused_at and action.expires_at:
            pause_duration = min(timezone.now() - action.paused_at, MAX_EXPIRY_PAUSE)
            expires_at = action.expires_at - MAX_EXPIRY_PAUSE + pause_duration
            sql.update_row(action, {"paused_at": None, "expires_at": expires_at, "due_at": expires_at})
            action.record_entry("decision", actor="system", outcome="resumed")


def cast_vote(action: Action, voter: Voter, *, approves: bool, reason: str = "") -> None:
    """The caller must hold the lock on `action`."""
    require_eligible_voter(action, voter)
    if not insert_vote(action.pk, voter.pk, approves=approves):
        raise Conflict("You have already approved this request. It needs a different supervisor.")
    outcome = "approved" if approves else "rejected"
    content = {"reason": reason} if reason else None
    action.record_entry("decision", actor=voter.actor, outcome=outcome, data={"digest": action.digest}, content=content)


def has_required_approvals(action: Action, approvals_needed: int) -> bool:
    """Counts only the approvers who are eligible now, so an approval lapses when its voter loses the role."""
    if not approvals_needed:
        return True
    approvers = list_approvers(action)
    return sum(not _get_denial_reason(action, voter) for voter in approvers) >= approvals_needed


def require_state_and_digest(action: Action, state: State, digest: str) -> None:
    if action.state != state:
        raise build_state_conflict(action)
    if action.digest != digest:
        raise Conflict(DIGEST_MISMATCH_MESSAGE)


def require_eligible_voter(action: Action, voter: Voter) -> None:
    if denial_reason := _get_denial_reason(action, voter):
        raise NotAllowed(denial_reason)


def _get_denial_reason(action: Action, voter: Voter) -> str:
    if action.raised_by_id == voter.pk:
        return "You raised this request, so someone else must decide it."
    return get_handler(action).get_denial_reason(action, voter)
