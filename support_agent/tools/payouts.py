"""Arguments, validation and preview rows shared by `issue_refund` and `issue_store_credit`."""

from typing import Annotated, Literal

from pydantic import Field

from support_agent.core.money import MAX_CENTS, get_amount_increment
from support_agent.core.schemas import Currency, Name
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order
from support_agent.tools.base import CASE_INSENSITIVE, OrderArgs, ToolError

PAYOUT_REASONS = {
    "duplicate_charge": "Charged twice",
    "damaged": "Arrived damaged",
    "not_received": "Did not arrive",
    "other": "Other",
}


class PayoutArgs(OrderArgs):
    amount_cents: Annotated[
        int, Field(strict=True, gt=0, le=MAX_CENTS, description="In minor units: 7900 is $79.00, and 300 is ¥300.")
    ]
    currency: Annotated[Currency, Field(description="The order's currency, such as USD.")]
    reason: Annotated[Literal["duplicate_charge", "damaged", "not_received", "other"], CASE_INSENSITIVE]
    idempotency_key: Annotated[
        Name, Field(description="Any short name for this request. Reuse it only to repeat the very same request.")
    ]


def validate_payout(ledger: Ledger, args: PayoutArgs) -> None:
    order = ledger.order
    if args.currency != order.currency:
        raise ToolError("CURRENCY_MISMATCH", f"This order was paid in {order.currency}.", "Use the order's currency.")
    if args.amount_cents % (increment := get_amount_increment(order.currency)):
        raise ToolError("INVALID_ARGUMENTS", f"amount_cents: must be a multiple of {increment}", "Correct the amount.")
    if args.reason == "duplicate_charge":
        if args.amount_cents > ledger.surplus_cents:
            surplus = f"only {ledger.format_money(ledger.surplus_cents)}" if ledger.surplus_cents else "nothing"
            message = f"The payments show {surplus} charged in duplicate and not yet given back."
            raise ToolError("NOT_A_DUPLICATE", message, "Tell the customer what the payments show, and offer a person.")
    elif order.status == Order.Status.UNSHIPPED:
        raise ToolError("WRONG_ORDER_STATE", "This order has not shipped yet.", "Offer to cancel it with cancel_order.")
    require_balance(ledger, args.amount_cents)


def require_balance(ledger: Ledger, cents: int) -> None:
    if cents > ledger.refundable_cents:
        message = f"This order has {ledger.format_money(ledger.refundable_cents)} left to refund."
        raise ToolError("AMOUNT_EXCEEDS_REFUNDABLE", message, "Tell the customer, and ask before requesting less.")


def build_payout_rows(ledger: Ledger, args: PayoutArgs) -> list[tuple[str, str]]:
    rows = [("Reason", PAYOUT_REASONS[args.reason]), ("You paid", ledger.format_money(ledger.paid_cents))]
    if ledger.refunded_cents:
        rows.append(("Refunded before", ledger.format_money(ledger.refunded_cents)))
    if args.reason == "duplicate_charge":
        rows.append(("The order costs", ledger.format_money(ledger.order.total_cents)))
    return rows
