"""The read-only data of the decision and conversation panes, for one action, conversation or follow-up."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self
from uuid import UUID

from approvals.journal.models import Entry
from approvals.models import Action, FollowUp, Vote
from support_agent.agent.llm.reply_check import WITHHELD_KIND
from support_agent.agent.models import Conversation, Photo
from support_agent.dashboard.presenters.balance import build_balance_rows
from support_agent.dashboard.presenters.history import CustomerHistory, build_customer_history
from support_agent.dashboard.presenters.rows import QueueRow, build_action_row
from support_agent.dashboard.presenters.thread import SUMMARY_ROLE, ThreadLine, build_staff_thread
from support_agent.dashboard.selectors.customers import get_action_customer
from support_agent.dashboard.selectors.detail import (
    find_conversation,
    find_previous_action_time,
    find_return,
    get_action_ledger,
    list_open_follow_ups,
    list_photos,
    list_refunds,
    list_timeline_entries,
    list_votes,
)
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Customer, Refund, Return
from support_agent.shop.serializers import format_address
from support_agent.ui.entry_descriptions import EntryDescription, describe_entry
from support_agent.ui.labels import get_argument_label

# Left out of `argument_rows`, because other parts of the page show them.
OMITTED_ARGUMENTS = ("order_id", "amount_cents", "currency", "idempotency_key")


@dataclass
class InboxDetail:
    action: Action | None = None
    conversation: Conversation | None = None
    follow_up: FollowUp | None = None

    @classmethod
    def from_chain(cls, chain: UUID | None, action: Action | None = None, follow_up: FollowUp | None = None) -> Self:
        return cls(action, find_conversation(chain) if chain else None, follow_up)

    @cached_property
    def customer(self) -> Customer | None:
        if self.conversation:
            return self.conversation.customer
        return get_action_customer(self.action) if self.action else None

    @cached_property
    def history(self) -> CustomerHistory | None:
        return build_customer_history(self.customer, self.action, self.conversation) if self.customer else None

    @cached_property
    def open_follow_ups(self) -> list[FollowUp]:
        return list_open_follow_ups(action=self.action, conversation=self.conversation, selected=self.follow_up)

    # The action

    @cached_property
    def action_row(self) -> QueueRow | None:
        return build_action_row(self.action) if self.action else None

    @cached_property
    def ledger(self) -> Ledger | None:
        return get_action_ledger(self.action) if self.action else None

    @property
    def balance_rows(self) -> list[tuple[str, str]]:
        return build_balance_rows(self.ledger) if self.ledger else []

    @property
    def shipping_address(self) -> str:
        return format_address(self.ledger.order.shipping_address) if self.ledger else ""

    @property
    def argument_rows(self) -> list[tuple[str, str]]:
        """One `(label, value)` pair for each scalar, so that staff can copy it into an external system."""
        arguments = self.action.arguments if self.action else {}
        return _flatten_arguments({name: value for name, value in arguments.items() if name not in OMITTED_ARGUMENTS})

    @cached_property
    def refunds(self) -> list[Refund]:
        return list_refunds(self.ledger.order) if self.ledger else []

    @cached_property
    def votes(self) -> list[Vote]:
        return list_votes(self.action) if self.action else []

    @cached_property
    def opened_return(self) -> Return | None:
        return find_return(self.action) if self.action else None

    @cached_property
    def related_action_rows(self) -> list[QueueRow]:
        """The parent and the children of `action`."""
        if not (self.action and self.ledger):
            return []
        return [
            build_action_row(other)
            for other in self.ledger.actions
            if other.pk == self.action.parent_id or other.parent_id == self.action.pk
        ]

    @cached_property
    def timeline(self) -> list[tuple[Entry, EntryDescription]]:
        entries = list_timeline_entries(self.action) if self.action else []
        return [(entry, describe_entry(entry)) for entry in entries]

    # The conversation

    @property
    def is_writable(self) -> bool:
        """Whether staff can add a message or a note."""
        return self.conversation is not None and not self.conversation.customer.erased_at

    @cached_property
    def thread_lines(self) -> list[ThreadLine]:
        return build_staff_thread(self.conversation) if self.conversation else []

    @property
    def customer_quotes(self) -> list[ThreadLine]:
        """The customer's last two messages before `action`, and their latest message after it."""
        lines = [line for line in self.thread_lines if line.role == "customer" and line.text]
        if not (self.action and self.conversation):
            return lines[-2:]
        lines_before = [line for line in lines if line.at <= self.action.created_at]
        lines_after = lines[len(lines_before) :]
        # Messages that precede the previous action are about that action.
        cutoff = find_previous_action_time(self.action)
        relevant_lines = [line for line in lines_before if not cutoff or line.at > cutoff] or lines_before[-1:]
        return relevant_lines[-2:] + lines_after[-1:]

    @property
    def escalation_summary(self) -> ThreadLine | None:
        return next((line for line in reversed(self.thread_lines) if line.role == SUMMARY_ROLE), None)

    @property
    def withheld_replies(self) -> list[ThreadLine]:
        return [line for line in self.thread_lines if line.role == WITHHELD_KIND][-3:]

    @cached_property
    def photos(self) -> list[Photo]:
        # An action can move to a later conversation while its photos stay in the earlier one.
        chains = {entry.chain for entry, _ in self.timeline}
        if self.conversation:
            chains.add(self.conversation.pk)
        return list_photos(chains)


def _flatten_arguments(value: Any, label: str = "") -> list[tuple[str, str]]:
    if isinstance(value, dict):
        return [row for name, item in value.items() for row in _flatten_arguments(item, get_argument_label(name))]
    if isinstance(value, list):
        return [row for item in value for row in _flatten_arguments(item, label)]
    return [] if value in (None, "") else [(label, str(value))]
