"""This project's layout: one row per item. It is edited manually, so a wrong total is rejected, not reconciled."""

from support_agent.core.money import format_money
from support_agent.importing.parsers.layouts.layout import Layout
from support_agent.importing.parsers.orders import (
    OrderFields,
    build_address,
    build_date_fields,
    build_delivery_fields,
    build_payment,
    build_price_fields,
)
from support_agent.importing.parsers.rows import OrderRows, Row
from support_agent.importing.parsers.totals import Line, PriceBreakdown, build_priced_lines, reject_duplicate_rows
from support_agent.shop.references import build_manual_reference

ADDRESS_COLUMNS = tuple(f"ship_{part}" for part in ("line1", "line2", "city", "region", "postal_code", "country"))
ITEM_COLUMNS = ("sku", "item_name", "quantity", "unit_price", "final_sale")
SHIPMENT_COLUMNS = ("carrier", "tracking_number", "tracking_url", "expected_at")
PAYMENT_PREFIXES = ("payment", "payment_2")
STATUS_CHOICES = {
    "unshipped": "unshipped",
    "shipped": "shipped",
    "delivered": "delivered",
    "cancelled": "cancelled",
    "canceled": "cancelled",
}
BOOLEAN_CHOICES = {
    **dict.fromkeys(("yes", "y", "true", "1", "x"), True),
    **dict.fromkeys(("no", "n", "false", "0", ""), False),
}


def parse_order(order: OrderRows) -> OrderFields:
    order_number = order.parse_identifier("order_number")
    currency = order.parse_currency("currency")
    breakdown = _parse_breakdown(order, currency)
    customer_name = order.get_text("customer_name")
    return {
        "number": order_number,
        "customer": {"email": order.parse_email("email"), "name": customer_name},
        "currency": currency,
        **_parse_status_fields(order),
        "shipping_address": build_address(order, order.get_text("ship_name") or customer_name, ADDRESS_COLUMNS),
        **build_price_fields(order, breakdown),
        "note": order.get_text("note"),
        "payments": _parse_payments(order, order_number, currency, breakdown.total),
        **_parse_shipment_fields(order),
    }


def _parse_status_fields(order: OrderRows) -> OrderFields:
    status = order.parse_choice("status", STATUS_CHOICES)
    placed_at = order.parse_required_date("placed_at")
    shipped_at = order.parse_date("shipped_at")
    delivered_at = order.parse_date("delivered_at")
    if delivered_at and status in ("unshipped", "shipped"):
        raise order.build_error("status", "does not fit an order with a delivered_at. Correct one of the two.")
    fields = {"status": status, **build_date_fields(placed_at=placed_at, updated_at=order.parse_date("updated_at"))}
    if status == "delivered":
        return fields | build_delivery_fields(shipped_at, delivered_at, placed_at)
    return fields | build_date_fields(shipped_at=shipped_at, delivered_at=delivered_at)


def _parse_breakdown(order: OrderRows, currency: str) -> PriceBreakdown:
    item_rows = [row for row in order.rows if not row.cells.keys().isdisjoint(ITEM_COLUMNS)] or order.rows
    breakdown = PriceBreakdown(
        [line for row in item_rows for line in _parse_lines(row, currency)],
        discount=abs(order.parse_cents("discount", currency, signed=True)),
        tax=order.parse_cents("tax", currency),
        shipping=order.parse_cents("shipping", currency),
    )
    if breakdown.discount > breakdown.subtotal:
        raise order.build_error("discount", "is more than the items cost. Take the rest off the shipping.")
    if "total" in order.cells and order.parse_cents("total", currency) == breakdown.total:
        return breakdown
    reject_duplicate_rows(order)
    if "total" in order.cells:
        expected_total = format_money(breakdown.total, currency)
        raise order.build_error(
            "total",
            f"is not the items less the discount plus tax and shipping, which is {expected_total}. "
            "Correct one of them; where prices include tax, leave tax empty.",
        )
    return breakdown


def _parse_lines(row: Row, currency: str) -> list[Line]:
    if "sku" not in row.cells and "item_name" not in row.cells:
        raise row.build_error("item_name", "should name the item, as it has no sku. Fill in either.")
    quantity = row.parse_quantity("quantity")
    total_cents = quantity * row.parse_required_cents("unit_price", currency)
    lines = build_priced_lines(row.parse_identifier("sku"), row.get_text("item_name"), quantity, total_cents)
    is_final_sale = row.parse_choice("final_sale", BOOLEAN_CHOICES)
    return [line | {"final_sale": True} for line in lines] if is_final_sale else lines


def _parse_payments(order: OrderRows, order_number: str, currency: str, total: int) -> list[OrderFields]:
    payments: list[OrderFields] = []
    for position, prefix in enumerate(PAYMENT_PREFIXES, start=1):
        reference_column = f"{prefix}_reference"
        amount_column = f"{prefix}_amount"
        reference = order.parse_identifier(reference_column).strip("-")
        refunded_cents = order.parse_cents(f"{prefix}_refunded", currency, signed=True)
        if not (reference or refunded_cents or amount_column in order.cells):
            continue
        # Only a sole payment defaults to `total`. Two payments of `total` each would look like a duplicate charge.
        is_sole_payment = position == 1 and not any(column.startswith("payment_2") for column in order.cells)
        if is_sole_payment and amount_column not in order.cells:
            amount_cents = total
        else:
            amount_cents = order.parse_required_cents(amount_column, currency)
        if any(payment["reference"] == reference for payment in payments):
            raise order.build_error(reference_column, "is also the first payment's reference. Give each its own.")
        if amount_cents:
            reference = reference or build_manual_reference(order_number, position)
            payments.append(build_payment(reference, amount_cents, refunded_cents))
    return payments


def _parse_shipment_fields(order: OrderRows) -> OrderFields:
    shipments: list[OrderFields] = []
    for row in order.rows:
        url = row.get_text("tracking_url")
        if url and not url.lower().startswith(("https://", "http://")):
            raise row.build_error("tracking_url", "is not a web address. Start it with https://.")
        shipment: OrderFields = {
            "carrier": row.get_text("carrier"),
            "tracking_number": row.parse_identifier("tracking_number"),
            "url": url,
            **build_date_fields(expected_at=row.parse_date("expected_at")),
        }
        if any(shipment.values()) and shipment not in shipments:
            shipments.append(shipment)
    return {"shipments": shipments} if shipments else {}


LAYOUT = Layout(
    name="Plain",
    parse_order=parse_order,
    number_column="order_number",
    required_columns=("status", "placed_at", "quantity", "unit_price"),
    text_columns={
        *("email", "customer_name", "currency", "note", "ship_name"),
        *ADDRESS_COLUMNS,
        *(f"{prefix}_reference" for prefix in PAYMENT_PREFIXES),
    },
    amount_columns={
        *("unit_price", "discount", "tax", "shipping", "total"),
        *(f"{prefix}_{suffix}" for prefix in PAYMENT_PREFIXES for suffix in ("amount", "refunded")),
    },
    date_columns={"placed_at", "shipped_at", "delivered_at", "updated_at", "expected_at"},
    per_row_columns={*ITEM_COLUMNS, *SHIPMENT_COLUMNS},
    is_manually_edited=True,
)
