"""Looks up the orders that a message mentions before the first model call, which saves one model round trip."""

from support_agent.agent.models import Conversation
from support_agent.agent.selectors.entries import find_latest_tool_entry
from support_agent.shop.selectors.orders import find_mentioned_orders
from support_agent.tools.builtin.get_order import GetOrder, describe_order


def prefetch_mentioned_orders(conversation: Conversation, message: str) -> None:
    """Call in the transaction that stores the message. Skips an order that is unchanged since its last lookup."""
    for order in find_mentioned_orders(conversation.customer_id, message):
        result = {"ok": True, **describe_order(order)}
        last_entry = conversation.customer_messages and find_latest_tool_entry(conversation.pk, GetOrder.name, order.pk)
        if not last_entry or last_entry.details["result"] != result:
            content = {"name": GetOrder.name, "arguments": {"order_id": order.number}, "result": result}
            labels = {"tool": GetOrder.name, "subject": order.number, "outcome": "ok"}
            conversation.record_entry("tool_call", actor="system", content=content, **labels)
