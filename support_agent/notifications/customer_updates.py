"""Selects the updates to email to a customer: action outcomes and staff messages that are still unread."""

import json
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from approvals.journal.models import Entry
from approvals.models import Action, Origin
from approvals.states import State
from support_agent.agent.models import Conversation
from support_agent.notifications.models import Notice
from support_agent.tools.messages import describe_action
from support_agent.tools.registry import get_action_tool

UNREAD_DELAY = timedelta(minutes=2)
NOTIFIED_STATES = (
    State.PENDING,
    State.SUCCEEDED,
    State.FAILED,
    State.REJECTED,
    State.EXPIRED,
    State.STALE,
    State.WITHDRAWN,
)


@dataclass(frozen=True)
class CustomerUpdate:
    entry: Entry
    text: str

    @property
    def is_from_staff(self) -> bool:
        return self.entry.details.get("role") == "staff"


def is_customer_update(entry: Any) -> bool:
    if entry.kind == "message":  # a staff message, or the system message that closes a return
        role = json.loads(entry.data).get("role")
        return role == "staff" or (role == "system" and entry.action is not None and not entry.outcome)
    if entry.kind != "action" or entry.actor == "customer":
        return False
    data = json.loads(entry.data)
    if entry.outcome == State.AWAITING_CUSTOMER:
        return data.get("origin") in (Origin.STAFF, Origin.COUNTER_OFFER)
    # An action that the customer never confirmed causes no email.
    return entry.outcome in NOTIFIED_STATES and data.get("from") != State.AWAITING_CUSTOMER


def get_customer_email(conversation: Conversation) -> str:
    customer = conversation.customer
    return "" if conversation.is_guest or customer.erased_at else customer.email or ""


def list_unread_updates(conversation: Conversation, notifications: list[Notice]) -> list[CustomerUpdate]:
    seqs = [int(notification.about) for notification in notifications]
    entries = Entry.objects.filter(chain=conversation.pk, seq__in=seqs, seq__gt=conversation.read_seq)
    return [CustomerUpdate(entry, text) for entry in entries.order_by("seq") if (text := _get_update_text(entry))]


def _get_update_text(entry: Entry) -> str:
    if entry.outcome != State.AWAITING_CUSTOMER:
        return str(entry.details.get("text", ""))
    if (offer := Action.objects.filter(pk=str(entry.action), state=State.AWAITING_CUSTOMER).first()) is None:
        return ""
    description = describe_action(get_action_tool(offer.tool), offer)
    return f"The team has prepared your {description}. Nothing happens until you press Confirm in the chat."
