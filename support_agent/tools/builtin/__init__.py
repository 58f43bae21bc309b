"""The built-in tools, one in each module. Importing a module registers its tool."""

from support_agent.tools.builtin import (
    cancel_order,
    change_address,
    escalate_to_human,
    exchange_items,
    get_order,
    get_product,
    issue_refund,
    issue_store_credit,
    list_orders,
    refund_return,
    return_items,
    search_policy,
)

__all__ = [
    "cancel_order",
    "change_address",
    "escalate_to_human",
    "exchange_items",
    "get_order",
    "get_product",
    "issue_refund",
    "issue_store_credit",
    "list_orders",
    "refund_return",
    "return_items",
    "search_policy",
]
