"""Follow-ups: tasks for staff. At most one is open for each `(kind, key)`. Other apps define further kinds."""

from uuid import UUID

from django.db.models import TextField, Value
from django.db.models.functions import Concat
from django.utils import timezone

from approvals.db import sql
from approvals.journal.models import GENERAL_CHAIN
from approvals.journal.services import journal_transaction, record_entry
from approvals.models import Action, FollowUp

ESCALATION_FOLLOW_UP = "person"  # a conversation escalated to staff; keyed by chain
MANUAL_STEP_FOLLOW_UP = "by_hand"  # a step that staff execute manually; keyed by the step's key
FAILED_STEP_FOLLOW_UP = "failed"  # a failed step, whose remainder staff settle; keyed by the step's key
STUCK_ACTION_FOLLOW_UP = "stuck"  # no definite outcome after `ATTEMPTS_BEFORE_ALERT`; keyed by the action's id


def open_follow_up(
    kind: str, key: object, summary: str, *, action: Action | None = None, chain: UUID | None = None
) -> FollowUp:
    """Idempotent: returns the open follow-up for `(kind, key)` unchanged if there is one."""
    defaults = {"summary": summary, "action": action, "chain": action.chain if action else chain}
    with journal_transaction():
        follow_up, created = FollowUp.objects.get_or_create(kind=kind, key=str(key), closed_at=None, defaults=defaults)
        if created:
            _record_follow_up_entry(follow_up, "opened", "system")
    return follow_up


def close_follow_up(kind: str, key: object, *, actor: str = "system") -> bool:
    with journal_transaction():
        follow_up = FollowUp.objects.select_for_update().filter(kind=kind, key=str(key), closed_at=None).first()
        if follow_up:
            sql.update_row(follow_up, {"closed_at": timezone.now()})
            _record_follow_up_entry(follow_up, "closed", actor)
    return follow_up is not None


def escalate_action(action: Action, summary: str) -> None:
    """A chain has at most one open escalation, so a further `summary` is appended to the existing one."""
    with journal_transaction():
        escalation = open_follow_up(ESCALATION_FOLLOW_UP, action.chain, summary, action=action)
        if summary not in escalation.summary:
            combined_summary = Concat("summary", Value(f" {summary}"), output_field=TextField())
            FollowUp.objects.filter(pk=escalation.pk).update(summary=combined_summary)


def _record_follow_up_entry(follow_up: FollowUp, outcome: str, actor: str) -> None:
    data = {"reference": follow_up.reference, "kind": follow_up.kind, "summary": follow_up.summary}
    if follow_up.action:
        follow_up.action.record_entry("follow_up", actor=actor, outcome=outcome, data=data)
    else:
        record_entry("follow_up", actor=actor, chain=follow_up.chain or GENERAL_CHAIN, outcome=outcome, data=data)
