"""The Advanced Order Export plugin for WooCommerce: one row per item."""

from support_agent.importing.parsers.layouts.layout import Layout
from support_agent.importing.parsers.layouts.woocommerce import Plugin
from support_agent.importing.parsers.rows import OrderRows
from support_agent.importing.parsers.totals import Line, PriceBreakdown, build_priced_lines

ADDRESS_PARTS = (
    "First Name",
    "Last Name",
    "Address 1&2",
    "Address 2",
    "City",
    "State Code",
    "Postcode",
    "Country Code",
)
NET_QUANTITY_COLUMN = "Quantity (- Refund)"
ITEM_COLUMNS = frozenset({"Item #", "Item Name", "Product Name", "SKU", "Quantity", NET_QUANTITY_COLUMN, "Item Cost"})


def _parse_lines(order: OrderRows, currency: str) -> list[Line]:
    has_only_net_quantity = NET_QUANTITY_COLUMN in order.cells and "Quantity" not in order.cells
    lines = []
    for row in order.rows:
        if not ITEM_COLUMNS.isdisjoint(row.cells):
            quantity = row.parse_quantity(NET_QUANTITY_COLUMN if has_only_net_quantity else "Quantity")
            total_cents = quantity * row.parse_required_cents("Item Cost", currency, signed=True)
            name = row.get_text("Item Name") or row.get_text("Product Name")
            lines += build_priced_lines(row.parse_identifier("SKU"), name, quantity, total_cents)
    if has_only_net_quantity:
        lines += _build_refunded_lines(order, currency, PriceBreakdown(lines))
    return lines


def _build_refunded_lines(order: OrderRows, currency: str, unrefunded: PriceBreakdown) -> list[Line]:
    """The plugin's default column, NET_QUANTITY_COLUMN, excludes refunded units, but the order total includes them."""
    if not _parse_refunded_cents(order, currency):
        return []
    if PLUGIN.subtotal_column in order.cells:
        gross_column = PLUGIN.subtotal_column
        deducted_columns = [PLUGIN.discount_column]
    else:
        gross_column = PLUGIN.total_column
        deducted_columns = [PLUGIN.tax_column, PLUGIN.shipping_cost_column]
    gross_cents = order.parse_cents(gross_column, currency)
    deducted_cents = sum(abs(order.parse_cents(column, currency, signed=True)) for column in deducted_columns)
    missing_cents = gross_cents - deducted_cents - unrefunded.subtotal
    if missing_cents <= unrefunded.rounding_tolerance:
        return []
    lines = build_priced_lines("REFUNDED", "Items already refunded", 1, missing_cents)
    return [line | {"final_sale": True} for line in lines]


def _parse_refunded_cents(order: OrderRows, currency: str) -> int:
    return order.parse_cents("Order Refund Amount", currency, signed=True)


PLUGIN = Plugin(
    number_column="Order Number",
    status_column="Order Status",
    currency_column="Currency",
    note_column="Customer Note",
    placed_at_column="Order Date",
    paid_at_column="Paid Date",
    completed_at_columns=("Completed Date",),
    updated_at_column="Modification Date",
    email_columns=("Email (Billing)", "Customer User Email"),
    billing_columns=tuple(f"{part} (Billing)" for part in ADDRESS_PARTS),
    shipping_columns=tuple(f"{part} (Shipping)" for part in ADDRESS_PARTS),
    payment_method_columns=("Payment Method", "Payment Method Title"),
    reference_columns=("Transaction ID",),
    subtotal_column="Order Subtotal Amount",
    discount_column="Cart Discount Amount",
    tax_column="Order Total Tax Amount",
    shipping_cost_column="Order Shipping Amount",
    total_column="Order Total Amount",
    parse_lines=_parse_lines,
    parse_refunded_cents=_parse_refunded_cents,
)
LAYOUT = Layout(
    name="WooCommerce (Advanced Order Export)",
    parse_order=PLUGIN.parse_order,
    number_column=PLUGIN.number_column,
    required_columns=(PLUGIN.status_column, PLUGIN.placed_at_column, PLUGIN.total_column, "Item Cost"),
    text_columns=PLUGIN.text_columns,
    amount_columns={"Item Cost", "Order Refund Amount", *PLUGIN.amount_columns},
    date_columns=PLUGIN.date_columns,
    per_row_columns=ITEM_COLUMNS,
    rounds_amounts=True,
)
