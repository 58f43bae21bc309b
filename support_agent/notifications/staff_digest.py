"""Builds the staff digest from records. It contains no customer's text, name or address."""

from dataclasses import dataclass

from django.conf import settings
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize
from django.utils.timesince import timeuntil

from approvals.models import Action, FollowUp
from approvals.services.follow_ups import (
    ESCALATION_FOLLOW_UP,
    FAILED_STEP_FOLLOW_UP,
    MANUAL_STEP_FOLLOW_UP,
    STUCK_ACTION_FOLLOW_UP,
)
from approvals.states import State
from support_agent.agent.llm.reply_check import WITHHELD_KIND
from support_agent.agent.models import Conversation
from support_agent.notifications.models import Kind, Notice
from support_agent.staff.models import APPROVER_ROLES, User
from support_agent.tools.changes import RETURN_FOLLOW_UP
from support_agent.tools.messages import describe_action
from support_agent.tools.registry import get_action_tool

MAX_DIGEST_ITEMS = 20
FOLLOW_UP_LABELS = {
    ESCALATION_FOLLOW_UP: "A customer needs a person",
    FAILED_STEP_FOLLOW_UP: "Failed",
    STUCK_ACTION_FOLLOW_UP: "Stuck with no clear answer",
    MANUAL_STEP_FOLLOW_UP: "To be done by hand",
}
# Routine kinds, which appear only in the inbox. Every other kind causes a notification, whichever app opens it.
SILENT_FOLLOW_UP_KINDS = (WITHHELD_KIND, RETURN_FOLLOW_UP)


@dataclass(frozen=True)
class DigestItem:
    text: str
    link: str


@dataclass(frozen=True)
class Digest:
    headline: str
    items: list[DigestItem]


def get_staff_recipients() -> QuerySet[User]:
    return User.objects.filter(is_active=True, role__in=APPROVER_ROLES).exclude(email="")


def build_public_url(path: str) -> str:
    return settings.PUBLIC_URL and settings.PUBLIC_URL + path


def build_digest(notifications: list[Notice]) -> Digest | None:
    """Lists follow-ups, then actions by `expires_at`. Omits those resolved since, and returns None if all are."""
    ids_by_kind = {
        kind: [notification.about for notification in notifications if notification.kind == kind] for kind in Kind
    }
    taken_over_ids = Conversation.objects.filter(taken_over_by__isnull=False).values("pk")
    follow_ups = (
        FollowUp.objects.filter(pk__in=ids_by_kind[Kind.FOLLOW_UP], closed_at=None)
        .exclude(kind=ESCALATION_FOLLOW_UP, chain__in=taken_over_ids)
        .select_related("action")
        .order_by("pk")
    )
    action_ids = ids_by_kind[Kind.WAITING] + ids_by_kind[Kind.EXPIRING]
    actions = Action.objects.filter(pk__in=action_ids, state=State.AWAITING_APPROVAL).order_by("expires_at")
    if not (total := follow_ups.count() + actions.count()):
        return None
    items = [_build_follow_up_item(follow_up) for follow_up in follow_ups[:MAX_DIGEST_ITEMS]]
    items += [
        _build_action_item(action, is_expiring=str(action.pk) in ids_by_kind[Kind.EXPIRING])
        for action in actions[: MAX_DIGEST_ITEMS - len(items)]
    ]
    if total > len(items):
        items.append(DigestItem(f"And {total - len(items):,} more in the inbox.", build_public_url("/dashboard/")))
    return Digest(f"{total:,} thing{pluralize(total)} need{pluralize(total, 's,')} a supervisor", items)


def _build_action_item(action: Action, *, is_expiring: bool) -> DigestItem:
    label = "Waiting for a decision"
    if is_expiring and action.expires_at:
        label = f"Expires in {timeuntil(action.expires_at, depth=1)}".replace("\N{NO-BREAK SPACE}", " ")
    return DigestItem(f"{label}: {_format_action(action)}", build_public_url(f"/dashboard/requests/{action.pk}/"))


def _build_follow_up_item(follow_up: FollowUp) -> DigestItem:
    action = follow_up.action
    label = f"{FOLLOW_UP_LABELS.get(follow_up.kind, 'Needs attention')} ({follow_up.reference})"
    path = f"/dashboard/requests/{action.pk}/" if action else f"/dashboard/follow-ups/{follow_up.pk}/"
    if follow_up.kind == ESCALATION_FOLLOW_UP:
        path = f"/dashboard/chats/{follow_up.chain}/"
    return DigestItem(f"{label}: {_format_action(action)}" if action else label, build_public_url(path))


def _format_action(action: Action) -> str:
    """Collapses whitespace, because the order number is external text and may contain newlines."""
    return " ".join(describe_action(get_action_tool(action.tool), action).split())
