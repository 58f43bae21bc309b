"""Reconciles an order's lines, discount, tax and shipping with the total that the customer was charged."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from support_agent.core.money import format_money
from support_agent.importing.parsers.exceptions import ExportError
from support_agent.importing.parsers.rows import OrderRows

type Line = dict[str, Any]


@dataclass
class PriceBreakdown:
    """The components of an order's total. All amounts are in cents."""

    lines: list[Line]
    discount: int = 0
    tax: int = 0
    shipping: int = 0

    @property
    def subtotal(self) -> int:
        return sum(line["quantity"] * line["unit_cents"] for line in self.lines)

    @property
    def total(self) -> int:
        return self.subtotal - self.discount + self.tax + self.shipping

    @property
    def rounding_tolerance(self) -> int:
        """A shop that rounds each unit price can be off by one cent per unit."""
        return sum(line["quantity"] for line in self.lines)

    def reject_missing_lines(
        self, order: OrderRows, subtotal_column: str, currency: str, *, total: int, line_discounts: int
    ) -> None:
        """Without this check, `reconcile_total` would treat items that were filtered out of the file as a fee."""
        missing_cents = order.parse_cents(subtotal_column, currency, signed=True) - line_discounts - self.subtotal
        if min(missing_cents, total - self.total) > self.rounding_tolerance:
            items_amount = format_money(self.subtotal + line_discounts, currency)
            raise order.build_error(
                subtotal_column,
                f"is more than the order's items, which come to {items_amount}. "
                "Some of its items are missing: export the whole order again.",
            )

    def reconcile_total(self, order: OrderRows, total: int) -> None:
        """Adds fees, tips and duties to `shipping`, which a return does not refund, and credits to `discount`."""
        difference = total - self.total
        if -difference > self.rounding_tolerance:
            reject_duplicate_rows(order)
        self.shipping += max(difference, 0)
        self.discount += max(-difference, 0)
        excess_discount = max(self.discount - self.subtotal, 0)
        shipping_discount = min(excess_discount, self.shipping)
        self.discount -= excess_discount
        self.shipping -= shipping_discount
        self.tax -= excess_discount - shipping_discount


def build_priced_lines(sku: str, name: str, quantity: int, total_cents: int) -> list[Line]:
    """Splits three units for 10.00 into two at 3.33 and one at 3.34, so that their refunds sum to `total_cents`.

    A negative `total_cents` is a discount. It yields no line, and `PriceBreakdown.reconcile_total` accounts for it.
    """
    if quantity == 0 or total_cents < 0:
        return []
    unit_cents, remainder = divmod(total_cents, quantity)
    return [
        {"sku": sku or _derive_sku(name), "name": name or sku or "Item", "quantity": count, "unit_cents": cents}
        for count, cents in ((quantity - remainder, unit_cents), (remainder, unit_cents + 1))
        if count
    ]


def reject_duplicate_rows(order: OrderRows) -> None:
    if order.duplicate_row_numbers:
        original, duplicate = order.duplicate_row_numbers
        raise ExportError(
            f"Row {duplicate} repeats row {original}, and the order's total does not show that both were bought. "
            "Delete the copy, or make them one row with the full quantity."
        )


def _derive_sku(name: str) -> str:
    # The digest distinguishes names that differ only in punctuation, in non-ASCII letters or after the truncation.
    normalized_name = " ".join(name.upper().split())
    prefix = "-".join(re.findall("[A-Z0-9]+", normalized_name))[:32].rstrip("-") or "ITEM"
    return f"{prefix}-{hashlib.sha256(normalized_name.encode()).hexdigest()[:6].upper()}"
