from typing import Annotated, Literal

from django.utils import timezone

from approvals.db import sql
from approvals.models import Action
from approvals.steps import Step
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order
from support_agent.tools.base import CASE_INSENSITIVE, ActionTool, OrderArgs, Preview, shop_step
from support_agent.tools.changes import MAY_SHIP_WARNING, require_no_pending_change, require_order_status
from support_agent.tools.messages import describe_refunds
from support_agent.tools.registry import register


@register
class CancelOrder(ActionTool):
    name = "cancel_order"
    title = "Cancellation"
    description = (
        "Requests that a whole unshipped order be cancelled and everything paid be refunded, and shows the customer a "
        "card to confirm. Use it when they ask to cancel. Do not use it for part of an order, or once it has shipped."
    )

    class Args(OrderArgs):
        reason: Annotated[Literal["no_longer_needed", "ordered_by_mistake", "other"], CASE_INSENSITIVE]

    def preview(self, ledger: Ledger, args: Args) -> Preview:
        require_order_status(ledger, Order.Status.UNSHIPPED, suggested_action="Once it is delivered, offer a return.")
        require_no_pending_change(ledger, "cancel_order", "exchange_items")
        cents = ledger.refundable_cents
        return Preview(
            summary=f"Cancel order {ledger.order}" + (f" and refund {ledger.format_money(cents)}" if cents else ""),
            steps=[shop_step(f"Cancel order {ledger.order}", holds_order=True), *ledger.refund_steps(cents)],
            amount_cents=cents,
            rows=[("Reason", args.reason.replace("_", " ").capitalize()), ("You get back", ledger.format_money(cents))],
            before="Not shipped yet",
            after="Cancelled",
            warning=MAY_SHIP_WARNING,
            basis=cents,
        )

    def on_shop_done(self, order: Order, action: Action, step: Step) -> None:
        sql.update_row(order, {"status": Order.Status.CANCELLED, "cancelled_here": True, "received_at": timezone.now()})

    def receipt(self, action: Action) -> str:
        return f"Order {action.subject} has been cancelled. {describe_refunds(action)}".strip()
