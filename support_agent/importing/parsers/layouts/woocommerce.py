"""The WooCommerce order semantics that all of its export plugins share."""

from collections.abc import Callable
from dataclasses import dataclass

from support_agent.importing.parsers.cells import normalize_label
from support_agent.importing.parsers.exceptions import OrderSkipped, quote_value
from support_agent.importing.parsers.orders import (
    OrderFields,
    build_address,
    build_date_fields,
    build_delivery_fields,
    build_price_fields,
    build_single_payment,
)
from support_agent.importing.parsers.rows import OrderRows
from support_agent.importing.parsers.totals import Line, PriceBreakdown

PAID_STATUSES = {"processing": "unshipped", "shipped": "shipped", "completed": "delivered", "delivered": "delivered"}
STATUSES = PAID_STATUSES | {
    "pending": "unshipped",
    "pendingpayment": "unshipped",
    "onhold": "unshipped",
    "cancelled": "cancelled",
    "canceled": "cancelled",
    "refunded": "cancelled",
}
SKIP_REASONS = {
    "failed": "its payment failed",
    "trash": "it is in the trash",
    **dict.fromkeys(("draft", "autodraft", "checkoutdraft"), "it is a draft"),
}
CASH_ON_DELIVERY_METHODS = frozenset({"cod", "cashondelivery"})


@dataclass(frozen=True)
class Plugin:
    """One export plugin's column names. Of several columns for one field, the first with a value is used."""

    number_column: str
    status_column: str
    currency_column: str
    note_column: str
    placed_at_column: str
    paid_at_column: str
    completed_at_columns: tuple[str, ...]
    updated_at_column: str
    email_columns: tuple[str, ...]
    billing_columns: tuple[str, ...]  # First name, last name, and then the `columns` of `build_address`.
    shipping_columns: tuple[str, ...]
    payment_method_columns: tuple[str, ...]
    reference_columns: tuple[str, ...]
    subtotal_column: str
    discount_column: str
    tax_column: str
    shipping_cost_column: str
    total_column: str
    parse_lines: Callable[[OrderRows, str], list[Line]]
    parse_refunded_cents: Callable[[OrderRows, str], int]

    @property
    def text_columns(self) -> set[str]:
        return {
            self.status_column,
            self.currency_column,
            self.note_column,
            *self.email_columns,
            *self.billing_columns,
            *self.shipping_columns,
            *self.payment_method_columns,
            *self.reference_columns,
        }

    @property
    def amount_columns(self) -> set[str]:
        return {
            self.subtotal_column,
            self.discount_column,
            self.tax_column,
            self.shipping_cost_column,
            self.total_column,
        }

    @property
    def date_columns(self) -> set[str]:
        return {self.placed_at_column, self.paid_at_column, self.updated_at_column, *self.completed_at_columns}

    def parse_order(self, order: OrderRows) -> OrderFields:
        status_label = self._parse_status_label(order)
        order_number = order.parse_identifier(self.number_column)
        currency = order.parse_currency(self.currency_column)
        total = order.parse_required_cents(self.total_column, currency)
        refunded_cents = total if status_label == "refunded" else self.parse_refunded_cents(order, currency)
        paid_cents = total if refunded_cents or self._is_paid(order, status_label) else 0
        references = list(map(order.get_text, self.reference_columns))
        # WooCommerce leaves the shipping address empty when the order ships to the billing address.
        address_columns = self.shipping_columns if order.get_text(self.shipping_columns[2]) else self.billing_columns
        return {
            "number": order_number,
            "customer": {
                "email": next(filter(None, map(order.parse_email, self.email_columns)), ""),
                "name": _get_full_name(order, self.billing_columns) or _get_full_name(order, self.shipping_columns),
            },
            "currency": currency,
            **self._parse_status_fields(order, status_label),
            "shipping_address": build_address(order, _get_full_name(order, address_columns), address_columns[2:]),
            **build_price_fields(order, self._parse_breakdown(order, currency, total)),
            "note": order.get_text(self.note_column),
            "payments": build_single_payment(order_number, references, paid_cents, refunded_cents),
        }

    def _parse_status_label(self, order: OrderRows) -> str:
        text = order.get_text(self.status_column)
        label = normalize_label(text.lower().removeprefix("wc-"))
        if not label:
            raise order.build_error(self.status_column, "should hold the order's status. Fill it in.")
        if label not in STATUSES:
            raise OrderSkipped(SKIP_REASONS.get(label) or f"its status {quote_value(text)} is not a standard one")
        return label

    def _is_paid(self, order: OrderRows, status_label: str) -> bool:
        methods = (normalize_label(order.get_text(column)) for column in self.payment_method_columns)
        if not CASH_ON_DELIVERY_METHODS.isdisjoint(methods):
            return STATUSES[status_label] == "delivered"
        return status_label in PAID_STATUSES or order.parse_date(self.paid_at_column) is not None

    def _parse_status_fields(self, order: OrderRows, status_label: str) -> OrderFields:
        placed_at = order.parse_required_date(self.placed_at_column)
        completed_at = next(filter(None, map(order.parse_date, self.completed_at_columns)), None)
        updated_at = order.parse_date(self.updated_at_column)
        status = "delivered" if status_label == "refunded" and completed_at else STATUSES[status_label]
        fields = {"status": status, **build_date_fields(placed_at=placed_at, updated_at=updated_at)}
        if status == "delivered":
            fields |= build_delivery_fields(completed_at, None, order.parse_date(self.paid_at_column) or placed_at)
        return fields

    def _parse_breakdown(self, order: OrderRows, currency: str, total: int) -> PriceBreakdown:
        """Lines are priced after coupons and before tax, which is how WooCommerce itself refunds them."""
        breakdown = PriceBreakdown(
            self.parse_lines(order, currency),
            tax=order.parse_cents(self.tax_column, currency),
            shipping=order.parse_cents(self.shipping_cost_column, currency),
        )
        coupon_cents = abs(order.parse_cents(self.discount_column, currency, signed=True))
        breakdown.reject_missing_lines(order, self.subtotal_column, currency, total=total, line_discounts=coupon_cents)
        breakdown.reconcile_total(order, total)
        return breakdown


def _get_full_name(order: OrderRows, columns: tuple[str, ...]) -> str:
    return f"{order.get_text(columns[0])} {order.get_text(columns[1])}".strip()
