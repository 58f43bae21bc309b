from typing import Annotated

from pydantic import Field

from approvals.models import Action
from approvals.steps import Step
from support_agent.core.money import format_money
from support_agent.core.schemas import Name, Quantity, Schema
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order
from support_agent.shop.payloads import ReturnPart
from support_agent.tools.base import ActionTool, OrderArgs, Preview, shop_step
from support_agent.tools.changes import (
    deduct_units,
    format_return_instructions,
    open_return,
    require_order_status,
    sum_quantities,
)
from support_agent.tools.payouts import require_balance
from support_agent.tools.registry import register


class Item(Schema):
    sku: Name
    quantity: Quantity


@register
class ReturnItems(ActionTool):
    name = "return_items"
    title = "Return"
    description = (
        "Requests a return of delivered items, and shows the customer a card to confirm. Code works out the refund, "
        "which is paid when the goods arrive. Use it when they want to send items back, naming all of them in one "
        "call. Do not use it for another size or colour (exchange_items), or together with a refund for the same items."
    )

    class Args(OrderArgs):
        items: Annotated[list[Item], Field(min_length=1, max_length=100)]

    def preview(self, ledger: Ledger, args: Args) -> Preview:
        require_order_status(ledger, Order.Status.DELIVERED, suggested_action="Only delivered items can be returned.")
        balances = ledger.get_returnable_units()
        quantities = sum_quantities((item.sku, item.quantity) for item in args.items)
        parts = [deduct_units(balances, sku, quantity) for sku, quantity in quantities.items()]
        paid_cents = sum(part["paid_cents"] for part in parts)
        require_balance(ledger, min(paid_cents, 1))  # any balance suffices, because the refund is capped to it
        cents = min(paid_cents, ledger.refundable_cents)
        prices = [balances[sku].unit_cents * quantity for sku, quantity in quantities.items()]
        rows = [
            (f"{part['quantity']} × {part['name']}", ledger.format_money(price))
            for part, price in zip(parts, prices, strict=True)
        ]
        adjustments = [
            ("Share of discount and tax", paid_cents - sum(prices)),
            ("Already given back", cents - paid_cents),
        ]
        rows += [(label, ledger.format_money(amount)) for label, amount in adjustments if amount]
        return_parts = [ReturnPart(**part, refund_cents=part["paid_cents"]) for part in parts]
        return Preview(
            summary=f"Return items of order {ledger.order} for {ledger.format_money(cents)}",
            steps=[shop_step(f"Open a return for order {ledger.order}", cents, parts=return_parts)],
            amount_cents=cents,
            rows=[*rows, ("Refund when the items arrive", ledger.format_money(cents))],
            final_sale=any(balances[sku].final_sale for sku in quantities),
            basis=[line for line in ledger.order.lines if line["sku"] in quantities],
        )

    def on_shop_done(self, order: Order, action: Action, step: Step) -> None:
        open_return(order, action, step)

    def receipt(self, action: Action) -> str:
        refund = f"Your refund of {format_money(action.amount_cents, action.currency)} follows once they arrive."
        return f"Your return for order {action.subject} is open. {format_return_instructions(action)} {refund}"
