"""Matches an update's payments to the stored ones.

No payment is deleted and no refunded total decreases. The same payment is never stored twice, because that would look
like a duplicate charge.
"""

from typing import Any

from approvals.db import sql
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import MANUAL_PROVIDER, Payment
from support_agent.shop.references import build_manual_reference
from support_agent.shop.schemas import PaymentData


def build_new_payment(order_number: str, data: PaymentData) -> Payment:
    return Payment(
        order_id=order_number,
        provider=data.provider,
        reference=data.reference,
        amount_cents=data.amount_cents,
        told_outside_cents=data.refunded_cents,
    )


def update_payments(ledger: Ledger, incoming: list[PaymentData], *, fill_missing_only: bool) -> bool:
    order_number = ledger.order.pk
    stored_by_reference = {(payment.provider, payment.reference): payment for payment in ledger.payments}
    matches = [(data, stored_by_reference.pop((data.provider, data.reference), None)) for data in incoming]
    unmatched = list(stored_by_reference.values())
    has_changed = False
    for data, match in sorted(matches, key=lambda pair: -pair[0].amount_cents):
        payment = match or _pop_equivalent_payment(order_number, unmatched, data)
        if payment is None:
            if not (fill_missing_only and ledger.payments):
                sql.insert_rows([build_new_payment(order_number, data)])
                has_changed = True
            continue
        # A file has one total for the whole order, for which the API may have reported several payments.
        is_aggregate = bool(unmatched) and (fill_missing_only or _has_placeholder_reference(order_number, data))
        changes: dict[str, Any] = {}
        if not (fill_missing_only or is_aggregate):
            changes["amount_cents"] = data.amount_cents
        has_different_amount = data.amount_cents != payment.amount_cents
        keep_reference = _has_placeholder_reference(order_number, data) or (fill_missing_only and has_different_amount)
        if payment.provider == MANUAL_PROVIDER and not keep_reference:
            changes |= {"provider": data.provider, "reference": data.reference}
        # The shop's total includes our refunds, possibly even one whose response we have not received yet.
        external_cents = data.refunded_cents - payment.ours_cents - ledger.get_reserved_cents(payment)
        if is_aggregate:
            external_cents -= sum(other.refunded_cents + ledger.get_reserved_cents(other) for other in unmatched)
        changes["told_outside_cents"] = max(payment.told_outside_cents, external_cents)
        if any(getattr(payment, name) != value for name, value in changes.items()):
            has_changed = sql.update_row(payment, changes)
    return has_changed


def _pop_equivalent_payment(order_number: str, unmatched: list[Payment], data: PaymentData) -> Payment | None:
    """Removes and returns the payment in `unmatched` that is `data` under another reference.

    A file may list as one `manual` payment what the API lists as one or several charges.
    """
    for payment in sorted(unmatched, key=lambda payment: abs(payment.amount_cents - data.amount_cents)):
        is_manual = MANUAL_PROVIDER in (payment.provider, data.provider)
        is_placeholder = any(_has_placeholder_reference(order_number, candidate) for candidate in (payment, data))
        if is_placeholder or (is_manual and payment.amount_cents == data.amount_cents):
            unmatched.remove(payment)
            return payment
    return None


def _has_placeholder_reference(order_number: str, payment: Payment | PaymentData) -> bool:
    """Whether `payment` has the reference that an import generates when the file supplies none."""
    return (payment.provider, payment.reference) == (MANUAL_PROVIDER, build_manual_reference(order_number))
