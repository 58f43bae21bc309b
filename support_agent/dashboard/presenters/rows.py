"""One row of the queue, for an action, a follow-up or a conversation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone

from approvals.models import Action, FollowUp
from approvals.states import State
from support_agent.core.money import format_money
from support_agent.dashboard.presenters.durations import format_age, format_time_left
from support_agent.dashboard.selectors.queue import QueueRecord, list_record_customers
from support_agent.shop.steps import holds_order
from support_agent.ui.labels import get_follow_up_label, get_tool_label

EXPIRY_WARNING_PERIOD = timedelta(hours=6)


@dataclass(frozen=True)
class QueueRow:
    url: str
    title: str
    time_label: str
    customer_name: str = ""
    order_number: str = ""
    amount: str = ""
    description: str = ""
    badge: str = ""
    tone: str = ""
    is_expiring_soon: bool = False
    state: str = ""

    @property
    def state_label(self) -> str:
        return str(State(self.state).label)


def build_queue_rows(records: Sequence[QueueRecord]) -> list[QueueRow]:
    return [
        replace(_build_row(record), customer_name=(customer.name or str(customer)) if customer else "")
        for record, customer in zip(records, list_record_customers(records), strict=True)
    ]


def build_action_row(action: Action) -> QueueRow:
    row = QueueRow(
        url=reverse("dashboard:request", args=[action.pk]),
        title=get_tool_label(action.tool),
        time_label=format_age(action.changed_at),
        order_number=action.subject,
        state=action.state,
        amount=format_money(action.amount_cents, action.currency) if action.amount_cents else "",
    )
    if action.state != State.AWAITING_APPROVAL:
        return replace(row, badge=action.get_state_display(), tone=action.state)
    row = replace(row, description=" ".join(rule["reason"] for rule in action.verdict.get("rules", [])))
    if any(holds_order(step) for step in action.steps[:1]):
        row = replace(row, badge="May ship meanwhile", tone="warning")
    elif action.approvals_needed > 1:
        row = replace(row, badge=f"Needs {action.approvals_needed} approvals", tone="info")
    if action.paused_at:
        return replace(row, time_label="Question sent")
    if action.expires_at:
        is_expiring_soon = action.expires_at < timezone.now() + EXPIRY_WARNING_PERIOD
        return replace(row, time_label=format_time_left(action.expires_at), is_expiring_soon=is_expiring_soon)
    return row


def _build_row(record: QueueRecord) -> QueueRow:
    if isinstance(record, Action):
        return build_action_row(record)
    if isinstance(record, FollowUp):
        return _build_follow_up_row(record)
    return QueueRow(reverse("dashboard:chat", args=[record.pk]), "Chat", format_age(record.created_at))


def _build_follow_up_row(follow_up: FollowUp) -> QueueRow:
    action_row = build_action_row(follow_up.action) if follow_up.action else None
    return QueueRow(
        url=reverse("dashboard:follow_up", args=[follow_up.pk]),
        title=get_follow_up_label(follow_up.kind),
        time_label=format_age(follow_up.opened_at),
        order_number=action_row.order_number if action_row else "",
        amount=action_row.amount if action_row else "",
        description=follow_up.summary,
        badge="Closed" if follow_up.closed_at else "",
    )
