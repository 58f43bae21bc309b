from support_agent.core.schemas import Schema
from support_agent.shop.selectors.orders import list_recent_orders
from support_agent.tools.base import Caller, ReadTool
from support_agent.tools.payloads import ListOrdersResult, OrderSummary
from support_agent.tools.registry import register

MAX_ORDERS = 20
MAX_ITEM_NAMES = 5


@register
class ListOrders(ReadTool):
    name = "list_orders"
    activity = "Looking through your orders"
    description = (
        f"Lists the customer's latest {MAX_ORDERS} orders, newest first. Use it when they have not said which order "
        "they mean, or a number was not found. Do not use it when you already know the order: call get_order."
    )

    class Args(Schema):
        pass

    def run(self, caller: Caller, args: Args) -> ListOrdersResult:
        caller.require_identity()
        orders = list_recent_orders(caller.customer_id, MAX_ORDERS + 1)
        summaries: list[OrderSummary] = [
            {
                "order_id": order.number,
                "status": order.status,
                "placed_on": str(order.placed_at.date()),
                "total_cents": order.total_cents,
                "currency": order.currency,
                "items": [line["name"] for line in order.lines[:MAX_ITEM_NAMES]],
            }
            for order in orders[:MAX_ORDERS]
        ]
        return {"orders": summaries, "has_older": len(orders) > MAX_ORDERS}
