"""Builders for the order fields that all layouts share."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from support_agent.importing.parsers import limits
from support_agent.importing.parsers.cells import strip_zero_fraction
from support_agent.importing.parsers.exceptions import ExportError, OrderSkipped
from support_agent.importing.parsers.rows import OrderRows
from support_agent.importing.parsers.totals import PriceBreakdown
from support_agent.shop.references import STRIPE_REFERENCE_PATTERN, build_manual_reference

type OrderFields = dict[str, Any]

FIVE_DIGIT_POSTAL_CODE_COUNTRIES = frozenset({"DE", "ES", "FI", "FR", "IT", "MX", "PR", "US"})


def build_price_fields(order: OrderRows, breakdown: PriceBreakdown) -> OrderFields:
    if not breakdown.lines:
        raise OrderSkipped("it has no items")
    if len(breakdown.lines) > limits.MAX_LINES_PER_ORDER:
        raise ExportError(
            f"The order in row {order.row_number} has more than the limit of {limits.MAX_LINES_PER_ORDER} lines. "
            "Split or remove it."
        )
    return {
        "lines": breakdown.lines,
        "discount_cents": breakdown.discount,
        "tax_cents": breakdown.tax,
        "shipping_cents": breakdown.shipping,
    }


def build_delivery_fields(
    shipped_at: datetime | None, delivered_at: datetime | None, placed_at: datetime
) -> OrderFields:
    """Without `delivered_at` the refund window would never close, so it is estimated as the latest known date."""
    fields = build_date_fields(shipped_at=shipped_at, delivered_at=delivered_at or shipped_at or placed_at)
    return fields if delivered_at else fields | {"delivery_estimated": True}


def build_date_fields(**dates: datetime | None) -> OrderFields:
    return {name: value for name, value in dates.items() if value}


def build_address(order: OrderRows, name: str, columns: Sequence[str]) -> dict[str, str]:
    line1, line2, city, region, postal_code, country = map(order.get_text, columns)
    country = country.upper() if len(country) == 2 else country
    postal_code = strip_zero_fraction(postal_code)
    if country in FIVE_DIGIT_POSTAL_CODE_COUNTRIES and postal_code.isdecimal() and len(postal_code) >= 3:
        postal_code = postal_code.zfill(5)  # A spreadsheet drops leading zeros.
    return {
        "name": name,
        "line1": line1,
        "line2": line2,
        "city": city,
        "region": region,
        "postal_code": "" if postal_code == "-" else postal_code,
        "country": country,
    }


def build_payment(reference: str, amount_cents: int, refunded_cents: int) -> dict[str, Any]:
    return {
        "provider": "stripe" if STRIPE_REFERENCE_PATTERN.fullmatch(reference) else "manual",
        "reference": reference,
        "amount_cents": amount_cents,
        "refunded_cents": min(abs(refunded_cents), amount_cents),
    }


def build_single_payment(
    order_number: str, references: Sequence[str], amount_cents: int, refunded_cents: int
) -> list[dict[str, Any]]:
    """Ignores non-Stripe `references`: one can change between exports, and would then look like a second charge."""
    reference = next(filter(STRIPE_REFERENCE_PATTERN.fullmatch, references), build_manual_reference(order_number))
    return [build_payment(reference, amount_cents, refunded_cents)] if amount_cents > 0 else []
