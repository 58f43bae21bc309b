"""The balance of an order, as `(label, formatted amount)` rows."""

from support_agent.shop.ledger import Ledger


def build_balance_rows(ledger: Ledger) -> list[tuple[str, str]]:
    """The last three rows add up to `ledger.paid_cents`."""
    returned_cents = ledger.refunded_cents + ledger.order.credited_cents
    cents_by_label = {
        "Order total": ledger.order.total_cents,
        "Paid": ledger.paid_cents,
        "Given back": returned_cents,
        "Requested": max(ledger.paid_cents - returned_cents - ledger.refundable_cents, 0),
        "Left": ledger.refundable_cents,
    }
    return [(label, ledger.format_money(cents)) for label, cents in cents_by_label.items()]
