from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

from support_agent.core.money import format_money
from support_agent.shop.models import Order
from support_agent.shop.selectors.orders import filter_orders_by_number_or_email
from support_agent.shop.serializers import format_address
from support_agent.staff.admin.base import ReadOnlyAdmin
from support_agent.staff.admin.site import site


@admin.register(Order, site=site)
class OrderAdmin(ReadOnlyAdmin):
    list_display = ["number", "customer", "status", "placed_at", "format_total"]
    list_select_related = ["customer"]
    search_fields = ["number"]
    search_help_text = "A whole order number, or a customer's email."
    show_full_result_count = False
    fields = [
        "number",
        "customer",
        "status",
        "placed_at",
        "shipped_at",
        "format_delivery_date",
        "format_shipping_address",
        "format_shipments",
        "format_lines",
        "format_total",
        "format_payments",
        "note",
        "received_at",
    ]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Order], search_term: str) -> Any:
        if query := search_term.strip():
            queryset = filter_orders_by_number_or_email(queryset, query)
        return queryset, False

    @admin.display(description="Total")
    def format_total(self, order: Order) -> str:
        return format_money(order.total_cents, order.currency)

    @admin.display(description="Delivered")
    def format_delivery_date(self, order: Order) -> str:
        if order.delivered_at is None:
            return "-"
        suffix = " (estimated: the export had no delivery date)" if order.delivery_estimated else ""
        return f"{order.delivered_at:%Y-%m-%d}{suffix}"

    @admin.display(description="Address")
    def format_shipping_address(self, order: Order) -> str:
        return format_address(order.shipping_address) or "-"

    @admin.display(description="Tracking")
    def format_shipments(self, order: Order) -> SafeString:
        return _join_html_lines(f"{shipment['carrier']} {shipment['tracking_number']}" for shipment in order.shipments)

    @admin.display(description="Items")
    def format_lines(self, order: Order) -> SafeString:
        return _join_html_lines(
            f"{line['quantity']} × {line['name']} ({line['sku']}): {format_money(line['paid_cents'], order.currency)}"
            for line in order.lines
        )

    @admin.display(description="Payments")
    def format_payments(self, order: Order) -> SafeString:
        return _join_html_lines(
            f"{payment.provider} {payment.reference}: {format_money(payment.paid_cents, order.currency)}, "
            f"{format_money(payment.refunded_cents, order.currency)} refunded"
            for payment in order.payments.order_by("id")
        )


def _join_html_lines(texts: Iterable[str]) -> SafeString:
    return format_html_join(SafeString("<br>"), "{}", ([text] for text in texts)) or SafeString("-")
