from typing import Annotated

from pydantic import Field

from approvals.models import Action
from approvals.steps import Step
from support_agent.core.money import format_money
from support_agent.core.schemas import Name, Quantity, Schema
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order, Variant
from support_agent.shop.payloads import ExchangePart, PricedUnits
from support_agent.shop.services.exchanges import swap_lines
from support_agent.shop.steps import get_shop_terms, opens_return
from support_agent.tools.base import ActionTool, OrderArgs, Preview, ToolError, shop_step
from support_agent.tools.changes import (
    MAY_SHIP_WARNING,
    deduct_units,
    format_return_instructions,
    open_return,
    require_no_pending_change,
    require_order_status,
    sum_quantities,
)
from support_agent.tools.messages import describe_refunds
from support_agent.tools.payouts import require_balance
from support_agent.tools.registry import register


class Swap(Schema):
    sku: Name
    new_sku: Name
    quantity: Quantity


@register
class ExchangeItems(ActionTool):
    name = "exchange_items"
    title = "Exchange"
    description = (
        "Requests other variants of the same products, such as another size, on an unshipped or delivered order, and "
        "shows the customer a card to confirm. Code prices the difference. Use it with a new_sku from get_product, "
        "naming all swaps in one call. Do not use it for a different product, or while the order is in transit."
    )

    class Args(OrderArgs):
        swaps: Annotated[list[Swap], Field(min_length=1, max_length=100)]

    def preview(self, ledger: Ledger, args: Args) -> Preview:
        order = ledger.order
        balances = ledger.get_returnable_units()
        require_order_status(
            ledger,
            Order.Status.UNSHIPPED,
            Order.Status.DELIVERED,
            suggested_action="Items can be exchanged before shipping or after delivery.",
        )
        quantities = sum_quantities(((swap.sku, swap.new_sku), swap.quantity) for swap in args.swaps)
        parts = [
            _price_replacement(deduct_units(balances, sku, quantity), new_sku, order.currency)
            for (sku, new_sku), quantity in quantities.items()
        ]
        cents = sum(part["refund_cents"] for part in parts)
        require_balance(ledger, cents)
        is_unshipped = order.status == Order.Status.UNSHIPPED
        if is_unshipped:
            require_no_pending_change(ledger, "exchange_items", "cancel_order")
            swap_step = shop_step(
                f"Swap items of order {order}", holds_order=True, swaps=parts, lines=_get_line_quantities(order)
            )
            steps = [swap_step, *ledger.refund_steps(max(cents, 0))]
        else:
            steps = [shop_step(f"Open an exchange for order {order}", max(cents, 0), parts=parts)]
        paid_cents = sum(part["paid_cents"] for part in parts)
        rows = [
            ("You paid", ledger.format_money(paid_cents)),
            ("New price", ledger.format_money(paid_cents - cents)),
            ("You owe the shop" if cents < 0 else "You get back", ledger.format_money(abs(cents))),
        ]
        return Preview(
            summary=f"Exchange items of order {order}",
            steps=steps,
            amount_cents=cents,
            rows=rows,
            before=", ".join(f"{part['quantity']} × {part['name']}" for part in parts),
            after=", ".join(f"{part['quantity']} × {part['new_name']}" for part in parts),
            warning=MAY_SHIP_WARNING if is_unshipped else "",
            final_sale=not is_unshipped and any(balances[sku].final_sale for sku, _ in quantities),
            basis=[order.status, order.lines, [part["new_unit_cents"] for part in parts]],
        )

    def on_shop_done(self, order: Order, action: Action, step: Step) -> None:
        terms = get_shop_terms(step)
        if opens_return(step):
            open_return(order, action, step)
        elif _get_line_quantities(order) == terms["lines"]:  # otherwise the shop has already sent the new lines
            swap_lines(order, terms["swaps"])

    def receipt(self, action: Action) -> str:
        amount = format_money(abs(action.amount_cents), action.currency)
        settlement = f"The shop will ask you for the difference of {amount}." if action.amount_cents < 0 else ""
        if not opens_return(action.steps[0]):
            settlement = settlement or describe_refunds(action)
            return f"The items of order {action.subject} have been changed. {settlement}".strip()
        if action.amount_cents > 0:
            settlement = f"Your refund of {amount} follows once they arrive."
        instructions = format_return_instructions(action)
        return f"Your exchange for order {action.subject} is open. {instructions} {settlement}".strip()


def _price_replacement(part: PricedUnits, new_sku: str, currency: str) -> ExchangePart:
    product_variants = Variant.objects.select_related("product").filter(product__variants__sku=part["sku"])
    replacement = product_variants.filter(sku=new_sku).first()
    if replacement is None or not replacement.available:
        message = f"That replacement is not an available variant of {part['name']}."
        raise ToolError("ITEM_UNAVAILABLE", message, "Call get_product, and offer the variants that are available.")
    if replacement.currency != currency:
        raise ToolError("CURRENCY_MISMATCH", f"The replacement is not priced in {currency}.", "Offer a person.")
    difference_cents = part["paid_cents"] - replacement.unit_cents * part["quantity"]
    return {
        **part,
        "new_sku": replacement.sku,
        "new_name": str(replacement),
        "new_unit_cents": replacement.unit_cents,
        "refund_cents": difference_cents,
    }


def _get_line_quantities(order: Order) -> list[list[str | int]]:
    return [[line["sku"], line["quantity"]] for line in order.lines]
