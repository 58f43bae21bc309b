"""WebToffee's export for WooCommerce. Its columns-per-item mode also writes the packed cells that are parsed here."""

import re
from dataclasses import replace

from support_agent.importing.parsers import limits
from support_agent.importing.parsers.exceptions import ExportError, build_cell_error
from support_agent.importing.parsers.layouts.layout import Layout
from support_agent.importing.parsers.layouts.woocommerce import Plugin
from support_agent.importing.parsers.numbers import NumberParser
from support_agent.importing.parsers.rows import OrderRows, Row, ValueFormat
from support_agent.importing.parsers.totals import Line, build_priced_lines

ADDRESS_PARTS = ("first_name", "last_name", "address_1", "address_2", "city", "state", "postcode", "country")
# One more than MAX_LINES_PER_ORDER, so that a longer order is rejected instead of truncated.
PACKED_ITEM_COLUMNS = frozenset(f"line_item_{number}" for number in range(1, limits.MAX_LINES_PER_ORDER + 2))
ITEM_COLUMNS = ("item_name", "item_sku", "item_quantity", "item_total")
# Values are not escaped, so a name may contain "|". Only a "|" before one of the plugin's own keys ends a value.
ITEM_KEY_PATTERN = re.compile(
    r"(?:^|\|)(name|product_id|sku|quantity|total|sub_total|tax|tax_data|refunded|meta|_variation_id):", re.IGNORECASE
)
REFUND_AMOUNT_PATTERN = re.compile(r"(?:^|;)amount:([^|;]*)", re.IGNORECASE)
# A spreadsheet treats a packed cell as text, so its decimal mark stays "." even if the other cells are localized.
PACKED_NUMBER_PARSER = NumberParser(".")


class PackedCell(Row):
    """The `key:value|key:value` pairs of one cell, accessed like the columns of a row."""

    def __init__(self, row: Row, column: str, values: dict[str, str]) -> None:
        date_parser = row.value_format.date_parser
        value_format = ValueFormat(PACKED_NUMBER_PARSER, date_parser, default_currency=None, rounds_amounts=True)
        super().__init__(row.row_number, dict(values), value_format)
        self.column = column

    def build_error(self, column: str, problem: str) -> ExportError:
        return build_cell_error(self.row_number, self.column, f"{column}:{self.get_text(column)}", problem)


def _parse_packed_lines(order: OrderRows, currency: str) -> list[Line]:
    if len(order.rows) > 1:
        problem = f"is also in row {order.row_number}, but this layout has one row for each order. Delete one of them."
        raise order.rows[1].build_error("order_number", problem)
    lines = []
    for column in sorted(PACKED_ITEM_COLUMNS.intersection(order.cells), key=lambda name: (len(name), name)):
        # A gift card that paid for part of the order is listed among the items.
        if not order.get_text(column).startswith("giftcard-name:"):
            lines += _parse_item(_unpack_cell(order, column), currency, "name", "sku", "quantity", "total")
    return lines


def _unpack_cell(row: Row, column: str) -> PackedCell:
    parts = ITEM_KEY_PATTERN.split(row.get_text(column))
    values: dict[str, str] = {}
    for key, value in zip(map(str.lower, parts[1::2]), parts[2::2], strict=True):
        # Keep a key's first value: a later one can be text that the customer typed into a product's options.
        values.setdefault(key, (value if key == "name" else value.partition("|")[0]).strip())
    return PackedCell(row, column, values)


def _parse_row_lines(order: OrderRows, currency: str) -> list[Line]:
    item_rows = (row for row in order.rows if not row.cells.keys().isdisjoint(ITEM_COLUMNS))
    return [line for row in item_rows for line in _parse_item(row, currency, *ITEM_COLUMNS)]


def _parse_item(
    item: Row, currency: str, name_column: str, sku_column: str, quantity_column: str, total_column: str
) -> list[Line]:
    total_cents = item.parse_required_cents(total_column, currency, signed=True)
    sku = item.parse_identifier(sku_column)
    return build_priced_lines(sku, item.get_text(name_column), item.parse_quantity(quantity_column), total_cents)


def _parse_refunded_cents(order: OrderRows, currency: str) -> int:
    text = order.get_text("refund_items")
    amounts = REFUND_AMOUNT_PATTERN.findall(text)
    if text and not amounts:
        raise order.build_error("refund_items", "is not a list of refunds. Write it like amount:5.00|reason:late.")
    refunds = (PackedCell(order, "refund_items", {"amount": amount}) for amount in amounts)
    return sum(abs(refund.parse_required_cents("amount", currency, signed=True)) for refund in refunds)


PLUGIN = Plugin(
    number_column="order_number",
    status_column="status",
    currency_column="order_currency",
    note_column="customer_note",
    placed_at_column="order_date",
    paid_at_column="paid_date",
    completed_at_columns=("completed_date", "meta:_date_completed", "meta:_completed_date"),
    updated_at_column="modified_date",
    email_columns=("billing_email", "customer_email"),
    billing_columns=tuple(f"billing_{part}" for part in ADDRESS_PARTS),
    shipping_columns=tuple(f"shipping_{part}" for part in ADDRESS_PARTS),
    payment_method_columns=("payment_method",),
    reference_columns=("transaction_id", "meta:_stripe_intent_id"),
    subtotal_column="order_subtotal",
    discount_column="discount_total",
    tax_column="tax_total",
    shipping_cost_column="shipping_total",
    total_column="order_total",
    parse_lines=_parse_packed_lines,
    parse_refunded_cents=_parse_refunded_cents,
)
REQUIRED_COLUMNS = (PLUGIN.status_column, PLUGIN.placed_at_column, PLUGIN.total_column)
ROW_PER_ORDER_LAYOUT = Layout(
    name="WooCommerce (WebToffee)",
    parse_order=PLUGIN.parse_order,
    number_column=PLUGIN.number_column,
    required_columns=(*REQUIRED_COLUMNS, "line_item_1"),
    text_columns={"refund_items", *PLUGIN.text_columns},
    amount_columns=PLUGIN.amount_columns,
    date_columns=PLUGIN.date_columns,
    per_row_columns=PACKED_ITEM_COLUMNS,
    rounds_amounts=True,
)
ROW_PER_ITEM_LAYOUT = replace(
    ROW_PER_ORDER_LAYOUT,
    name="WooCommerce (WebToffee, a row for each item)",
    parse_order=replace(PLUGIN, parse_lines=_parse_row_lines).parse_order,
    required_columns=(*REQUIRED_COLUMNS, "item_quantity", "item_total"),
    amount_columns={"item_total", *PLUGIN.amount_columns},
    per_row_columns=ITEM_COLUMNS,
)
