"""A customer's recent orders, actions and conversations, without the selected action and conversation."""

from dataclasses import dataclass

from approvals.models import Action
from support_agent.agent.models import Conversation
from support_agent.dashboard.presenters.rows import QueueRow, build_action_row
from support_agent.dashboard.selectors.customers import (
    MAX_HISTORY_ROWS,
    list_recent_actions,
    list_recent_conversations,
    list_recent_orders,
)
from support_agent.shop.models import Customer, Order


@dataclass(frozen=True)
class CustomerHistory:
    orders: list[Order]
    action_rows: list[QueueRow]
    conversations: list[Conversation]

    @property
    def summary(self) -> str:
        counts = {
            "order": len(self.orders),
            "other request": len(self.action_rows),
            "other chat": len(self.conversations),
        }
        return ", ".join(_format_count(count, noun) for noun, count in counts.items() if count)


def build_customer_history(
    customer: Customer, selected_action: Action | None, selected_conversation: Conversation | None
) -> CustomerHistory:
    return CustomerHistory(
        orders=list_recent_orders(customer),
        action_rows=[build_action_row(action) for action in list_recent_actions(customer, exclude=selected_action)],
        conversations=list_recent_conversations(customer, exclude=selected_conversation),
    )


def _format_count(count: int, noun: str) -> str:
    number = f"{count}+" if count == MAX_HISTORY_ROWS else str(count)
    return f"{number} {noun}" if count == 1 else f"{number} {noun}s"
