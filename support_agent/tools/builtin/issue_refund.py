from approvals.models import Action
from support_agent.shop.ledger import Ledger
from support_agent.tools.base import ActionTool, Preview
from support_agent.tools.messages import describe_refunds
from support_agent.tools.payouts import PayoutArgs, build_payout_rows, validate_payout
from support_agent.tools.registry import register


@register
class IssueRefund(ActionTool):
    name = "issue_refund"
    title = "Refund"
    description = (
        "Requests a refund to the original payment method, and shows the customer a card to confirm. Use it when they "
        "ask for money back for a duplicate charge, damage, a missing parcel or another reason, and keep the goods. "
        "Do not use it when they only ask whether a refund is possible, for goods they will send back (return_items), "
        "or for an unshipped order (cancel_order) unless it was charged twice."
    )
    Args = PayoutArgs

    def preview(self, ledger: Ledger, args: PayoutArgs) -> Preview:
        validate_payout(ledger, args)
        return Preview(
            summary=f"Refund {ledger.format_money(args.amount_cents)} for order {ledger.order}",
            steps=list(ledger.refund_steps(args.amount_cents)),
            amount_cents=args.amount_cents,
            rows=[*build_payout_rows(ledger, args), ("Goes to", "Your original payment method")],
        )

    def receipt(self, action: Action) -> str:
        return f"Order {action.subject}: {describe_refunds(action)}"
