"""Shopify's order export: one row per item, with the order-level values on one of the rows."""

from datetime import datetime

from support_agent.importing.parsers.layouts.layout import Layout
from support_agent.importing.parsers.orders import (
    OrderFields,
    build_address,
    build_date_fields,
    build_delivery_fields,
    build_price_fields,
    build_single_payment,
)
from support_agent.importing.parsers.rows import OrderRows
from support_agent.importing.parsers.totals import PriceBreakdown, build_priced_lines

ADDRESS_COLUMNS = tuple(f"Shipping {part}" for part in ("Address1", "Address2", "City", "Province", "Zip", "Country"))
ITEM_COLUMNS = frozenset(f"Lineitem {part}" for part in ("quantity", "name", "price", "sku", "discount"))
REFERENCE_COLUMNS = ("Payment Reference", "Payment ID", "Payment References")
FULFILLMENT_STATUS_CHOICES = {
    "fulfilled": "delivered",
    "partial": "shipped",
    "partiallyfulfilled": "shipped",
    "restocked": "cancelled",
    **dict.fromkeys(("unfulfilled", "pending", "onhold", "scheduled", "inprogress", ""), "unshipped"),
}
FINANCIAL_STATUS_CHOICES = {
    **{label: label for label in ("paid", "partiallypaid", "refunded", "partiallyrefunded")},
    **dict.fromkeys(("pending", "authorized", "voided", "expired", "unpaid", "due", ""), "unpaid"),
}


def parse_order(order: OrderRows) -> OrderFields:
    if "Total" not in order.cells:
        raise order.build_error("Total", "should hold the order's total, which none of its rows has. Export it again.")
    order_number = order.parse_identifier("Name")
    currency = order.parse_currency("Currency")
    total = order.parse_required_cents("Total", currency)
    placed_at = order.parse_required_date("Created at")
    shipping_name = order.get_text("Shipping Name")
    return {
        "number": order_number,
        "customer": {"email": order.parse_email("Email"), "name": order.get_text("Billing Name") or shipping_name},
        "currency": currency,
        "placed_at": placed_at,
        **_parse_status_fields(order, placed_at),
        "shipping_address": build_address(order, shipping_name, ADDRESS_COLUMNS),
        **build_price_fields(order, _parse_breakdown(order, currency, total)),
        "note": order.get_text("Notes"),
        "payments": _parse_payments(order, order_number, currency, total),
    }


def _parse_status_fields(order: OrderRows, placed_at: datetime) -> OrderFields:
    cancelled_at = order.parse_date("Cancelled at")
    status = "cancelled" if cancelled_at else order.parse_choice("Fulfillment Status", FULFILLMENT_STATUS_CHOICES)
    fulfilled_at = order.parse_date("Fulfilled at")
    if status == "delivered":
        return {"status": status, **build_delivery_fields(fulfilled_at, None, placed_at)}
    return {"status": status, **build_date_fields(shipped_at=fulfilled_at)}


def _parse_breakdown(order: OrderRows, currency: str, total: int) -> PriceBreakdown:
    shipping = order.parse_cents("Shipping", currency) + order.parse_cents("Duties", currency)
    breakdown = PriceBreakdown([], shipping=shipping)
    line_discounts = 0
    for row in order.rows:
        if ITEM_COLUMNS.isdisjoint(row.cells):
            continue
        quantity = row.parse_quantity("Lineitem quantity")
        gross_cents = quantity * row.parse_required_cents("Lineitem price", currency, signed=True)
        line_discount = min(abs(row.parse_cents("Lineitem discount", currency, signed=True)), max(gross_cents, 0))
        sku = row.parse_identifier("Lineitem sku")
        breakdown.lines += build_priced_lines(sku, row.get_text("Lineitem name"), quantity, gross_cents - line_discount)
        line_discounts += line_discount

    # The file states neither whether prices include tax nor whether "Discount Amount" includes `line_discounts`,
    # so take the (discount, tax) candidate that comes closest to `total`.
    stated_discount = abs(order.parse_cents("Discount Amount", currency, signed=True))
    stated_tax = order.parse_cents("Taxes", currency)
    discounts = (max(stated_discount - line_discounts, 0), stated_discount)
    candidates = ((discount, tax) for tax in (stated_tax, 0) for discount in discounts)
    difference = total - breakdown.total
    breakdown.discount, breakdown.tax = min(candidates, key=lambda pair: abs(difference + pair[0] - pair[1]))
    if breakdown.discount == breakdown.shipping and order.parse_cents("Subtotal", currency) == breakdown.subtotal:
        breakdown.discount = breakdown.shipping = 0  # A free-shipping discount must not reduce a return's refund.
    breakdown.reject_missing_lines(order, "Subtotal", currency, total=total, line_discounts=0)
    breakdown.reconcile_total(order, total)
    return breakdown


def _parse_payments(order: OrderRows, order_number: str, currency: str, total: int) -> list[OrderFields]:
    status = order.parse_choice("Financial Status", FINANCIAL_STATUS_CHOICES)
    if status == "unpaid":
        return []
    paid_cents = total
    if status == "partiallypaid":
        paid_cents -= order.parse_required_cents("Outstanding Balance", currency)
    parse_cents = order.parse_required_cents if status == "partiallyrefunded" else order.parse_cents
    refunded_cents = paid_cents if status == "refunded" else parse_cents("Refunded Amount", currency, signed=True)
    # If several payments are listed, the file does not state each one's share of `total`.
    references = [] if "+" in order.get_text("Payment References") else list(map(order.get_text, REFERENCE_COLUMNS))
    return build_single_payment(order_number, references, paid_cents, refunded_cents)


LAYOUT = Layout(
    name="Shopify",
    parse_order=parse_order,
    number_column="Name",
    required_columns=(
        "Financial Status",
        "Fulfillment Status",
        "Total",
        "Created at",
        "Lineitem quantity",
        "Lineitem price",
    ),
    text_columns=("Email", "Currency", "Billing Name", "Shipping Name", "Notes", *ADDRESS_COLUMNS, *REFERENCE_COLUMNS),
    amount_columns={
        "Subtotal",
        "Shipping",
        "Taxes",
        "Duties",
        "Total",
        "Discount Amount",
        "Refunded Amount",
        "Outstanding Balance",
        "Lineitem price",
        "Lineitem discount",
    },
    date_columns={"Created at", "Paid at", "Fulfilled at", "Cancelled at"},
    per_row_columns=ITEM_COLUMNS,
)
