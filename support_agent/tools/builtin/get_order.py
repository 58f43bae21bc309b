from datetime import datetime
from typing import Final, cast

from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order
from support_agent.tools.base import Caller, OrderArgs, ReadTool
from support_agent.tools.payloads import GetOrderResult, OptionalOrderDetails, OrderItem, UntrustedOrderText
from support_agent.tools.registry import register

ITEM_KEYS: Final = ("sku", "name", "quantity", "paid_cents", "final_sale")
MAX_NOTE_LENGTH = 1000


@register
class GetOrder(ReadTool):
    name = "get_order"
    activity = "Reading your order"
    description = (
        "Reads one of the customer's orders: status, tracking, items, payments, what is left to refund and open "
        "requests. Use it before you answer about an order or request anything on it. Do not use it when the "
        "conversation already holds a current lookup of that order, or to guess at numbers: call list_orders instead."
    )
    Args = OrderArgs

    def run(self, caller: Caller, args: OrderArgs) -> GetOrderResult:
        return describe_order(caller.order(args.order_id))


def describe_order(order: Order) -> GetOrderResult:
    ledger = Ledger.from_order(order)
    return {
        "order": {
            "order_id": order.number,
            "status": order.status,
            "placed_at": _format_timestamp(order.placed_at),
            "last_updated_at": _format_timestamp(order.updated_at or order.received_at),
            "currency": order.currency,
            "items": [cast(OrderItem, {key: line[key] for key in ITEM_KEYS if line[key]}) for line in order.lines],
            "total_cents": order.total_cents,
            "payments_cents": [payment.paid_cents for payment in ledger.payments],
            "refundable_cents": ledger.refundable_cents,
            **_build_optional_details(ledger),
            "untrusted_text": _build_untrusted_text(order),
        }
    }


def _build_optional_details(ledger: Ledger) -> OptionalOrderDetails:
    order = ledger.order
    delivered_at = _format_timestamp(order.delivered_at)
    details: OptionalOrderDetails = {
        "shipped_at": _format_timestamp(order.shipped_at),
        "fulfilled_at": delivered_at if order.delivery_estimated else "",
        "delivered_at": "" if order.delivery_estimated else delivered_at,
        "shipments": order.shipments,
        "shipping_cents": order.shipping_cents,
        "refunded_cents": ledger.refunded_cents,
        "store_credit_cents": order.credited_cents,
        "charged_in_duplicate_cents": ledger.surplus_cents,
        "disputed": ledger.is_disputed,
        "open_requests": [
            {"id": str(action.pk), "tool": action.tool, "amount_cents": action.amount_cents, "state": action.state}
            for action in ledger.actions
            if action.is_open and action.owner == order.customer_id
        ],
        "returns": [
            {"reference": return_.reference, "status": return_.status, "send_by": str(return_.deadline)}
            for return_ in ledger.returns
        ],
    }
    return cast(OptionalOrderDetails, {key: value for key, value in details.items() if value})


def _build_untrusted_text(order: Order) -> UntrustedOrderText:
    address = {key: value for key, value in sorted((order.shipping_address or {}).items()) if value}
    text: UntrustedOrderText = {"shipping_address": address}
    if order.note:
        text["note"] = order.note[:MAX_NOTE_LENGTH]
    return text


def _format_timestamp(timestamp: datetime | None) -> str:
    return f"{timestamp:%Y-%m-%dT%H:%MZ}" if timestamp else ""
