from approvals.models import Action
from approvals.steps import Step
from support_agent.core.money import format_money
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order
from support_agent.shop.services.refunds import record_store_credit
from support_agent.tools.base import ActionTool, Preview, shop_step
from support_agent.tools.payouts import PayoutArgs, build_payout_rows, validate_payout
from support_agent.tools.registry import register


@register
class IssueStoreCredit(ActionTool):
    name = "issue_store_credit"
    title = "Store credit"
    description = (
        "Requests store credit in place of a refund on an order, and shows the customer a card to confirm. Use it when "
        "they ask for credit or accept it, also after the refund window has closed. Do not use it as a discount, a "
        "gift or an apology: it comes out of what they paid for the order."
    )
    Args = PayoutArgs

    def preview(self, ledger: Ledger, args: PayoutArgs) -> Preview:
        validate_payout(ledger, args)
        amount = ledger.format_money(args.amount_cents)
        return Preview(
            summary=f"Give {amount} of store credit for order {ledger.order}",
            steps=[shop_step(f"Issue {amount} of store credit", args.amount_cents)],
            amount_cents=args.amount_cents,
            rows=[*build_payout_rows(ledger, args), ("Goes to", "Your store credit, not your card")],
        )

    def on_shop_done(self, order: Order, action: Action, step: Step) -> None:
        record_store_credit(order, action, step)

    def receipt(self, action: Action) -> str:
        amount = format_money(action.amount_cents, action.currency)
        return f"Order {action.subject}: {amount} of store credit has been issued to you."
