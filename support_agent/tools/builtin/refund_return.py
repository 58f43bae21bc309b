from approvals.models import Action
from support_agent.core.schemas import Cents
from support_agent.shop.ledger import Ledger
from support_agent.tools.base import ActionTool, OrderArgs, Preview
from support_agent.tools.messages import describe_refunds
from support_agent.tools.registry import register


@register
class RefundReturn(ActionTool):
    name = "refund_return"
    title = "Return refund"
    description = "The refund for goods that came back. Only receiving a return raises it."
    is_offered = False

    class Args(OrderArgs):
        amount_cents: Cents
        reference: str
        items: str

    def preview(self, ledger: Ledger, args: Args) -> Preview:
        # The balance is lower if part of the order has been paid back since the return was opened.
        cents = min(args.amount_cents, ledger.refundable_cents)
        rows = [("Received", args.items)]
        if cents < args.amount_cents:
            rows.append(("Already given back", ledger.format_money(cents - args.amount_cents)))
        return Preview(
            summary=f"Refund {ledger.format_money(cents)} for return {args.reference} of order {ledger.order}",
            steps=list(ledger.refund_steps(cents)),
            amount_cents=cents,
            rows=rows,
        )

    def receipt(self, action: Action) -> str:
        refund = describe_refunds(action) or "No refund is due for them."
        return f"The items that you sent back from order {action.subject} have arrived. {refund}"
