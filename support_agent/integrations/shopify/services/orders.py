"""Fetches orders from Shopify and upserts them."""

import json
from datetime import datetime, timedelta

from django.utils import timezone
from pydantic import ValidationError

from approvals.journal.services import journal_transaction
from support_agent.core.schemas import EMAIL_PATTERN, format_validation_error
from support_agent.integrations.shopify.graphql.client import THROTTLE_TIMEOUT_SECONDS, execute_operation, run_query
from support_agent.integrations.shopify.graphql.formats import (
    Node,
    build_global_id,
    get_legacy_id,
    parse_timestamp,
    truncate_text,
)
from support_agent.integrations.shopify.graphql.pagination import fetch_all_nodes
from support_agent.integrations.shopify.mappers.fulfillments import (
    get_successful_fulfillments,
    map_fulfillment_status,
    map_shipments,
    map_shipping_address,
)
from support_agent.integrations.shopify.mappers.lines import map_order_amounts
from support_agent.integrations.shopify.mappers.payments import SHOPIFY_PROVIDER, ShopifyPayment, map_payments
from support_agent.integrations.shopify.models import OrderLink
from support_agent.integrations.shopify.selectors import find_order_link
from support_agent.integrations.shopify.services.alerts import open_alert
from support_agent.integrations.shopify.services.erased_emails import get_erasure_time
from support_agent.shop.exceptions import UpsertError
from support_agent.shop.models import MANUAL_PROVIDER, Order, Payment
from support_agent.shop.schemas import PricedOrderData
from support_agent.shop.services.orders import upsert_orders
from support_agent.shop.services.payments import apply_charge
from support_agent.shop.services.reconciliation import RECONCILIATION_DAYS

DELIVERY_POLLING_PERIOD = timedelta(days=45)
# Stored in `FollowUp.key`, so it keeps its released spelling whatever the exception class is called.
UPSERT_ERROR_ALERT_KEY = "order IntakeError"


class OrderSkipped(Exception):
    """The order's data cannot be stored. A follow-up has been opened."""


def find_order_id_by_name(number: str) -> int | None:
    """Finds the Shopify id of an order that was imported from a file. The search also matches substrings."""
    nodes = run_query("OrdersNamed", search=f"name:{json.dumps(number, ensure_ascii=False)}")["orders"]["nodes"]
    matching_ids = [int(get_legacy_id(node)) for node in nodes if node["name"] == number]
    return matching_ids[0] if len(matching_ids) == 1 else None


def fetch_order(order_id: int, *, throttle_timeout: float = THROTTLE_TIMEOUT_SECONDS) -> Node | None:
    """Returns None if the order was deleted, or is older than 60 days and the app lacks `read_all_orders`."""
    variables = {"id": build_global_id("Order", order_id)}
    order = execute_operation("Order", variables, throttle_timeout=throttle_timeout).data["order"]
    return fetch_remaining_lines(order) if order else None


def fetch_remaining_lines(order: Node) -> Node:
    nodes = fetch_all_nodes("OrderLines", "order.lineItems", first_page=order["lineItems"], id=order["id"])
    return order | {"lineItems": {"nodes": nodes}}


def upsert_shopify_order(order: Node) -> None:
    """Idempotent. Changes nothing if `order["updatedAt"]` is older than the stored order."""
    try:
        with journal_transaction():
            _save_order(order)
    except (UpsertError, ValueError) as error:
        cause = format_validation_error(error) if isinstance(error, ValidationError) else str(error)
        summary = f"Order {truncate_text(order['name'], 100)} could not be taken in from Shopify: {cause}"
        # One follow-up for each error type, not for each order, so that an initial load cannot flood the inbox.
        alert_key = UPSERT_ERROR_ALERT_KEY if isinstance(error, UpsertError) else f"order {type(error).__name__}"
        open_alert(alert_key, f"{summary} Other orders may have the same fault.")
        raise OrderSkipped(summary) from error


def compute_next_sync_time(order: Node) -> datetime | None:
    """Shipped orders are polled daily: a delivery may not change `updatedAt`, so the catch-up would miss it."""
    if map_fulfillment_status(order)["status"] != Order.Status.SHIPPED:
        return None
    fulfillments = get_successful_fulfillments(order)
    last_shipped_at = max(parse_timestamp(fulfillment["createdAt"]) for fulfillment in fulfillments)
    return timezone.now() + timedelta(days=1) if timezone.now() - last_shipped_at < DELIVERY_POLLING_PERIOD else None


def _save_order(order: Node) -> None:
    link, _ = OrderLink.objects.select_for_update().get_or_create(pk=int(get_legacy_id(order)))
    number = link.order_id or order["name"].strip()
    if link.order_id is None and find_order_link(number):
        raise UpsertError("another Shopify order has the same name.")
    stored_order = Order.objects.select_for_update(no_key=True).filter(pk=number).first()
    stored_updated_at = stored_order.updated_at if stored_order and link.order_id else None
    if stored_updated_at and parse_timestamp(order["updatedAt"]) < stored_updated_at:
        return
    # If another provider's charge is stored, Shopify's transaction is the same payment under another reference.
    other_payments = Payment.objects.filter(order=number).exclude(provider__in=[MANUAL_PROVIDER, SHOPIFY_PROVIDER])
    payments = [] if other_payments.exists() else map_payments(order)
    order_data = {
        "number": number,
        "currency": order["presentmentCurrencyCode"],
        "placed_at": order["processedAt"],
        "updated_at": order["updatedAt"],
        "payments": [payment.to_payment_data() for payment in payments],
        **map_order_amounts(order),
        **map_fulfillment_status(order),
        **_map_personal_data(order, link, stored_order),
    }
    upsert_orders([PricedOrderData.model_validate(order_data)])
    OrderLink.objects.filter(pk=link.pk).update(order=number)
    _apply_refunds(number, payments)


def _map_personal_data(order: Node, link: OrderLink, stored_order: Order | None) -> Node:
    email = truncate_text(order["email"]).lower()
    erased_at = get_erasure_time(email)
    if not (link.is_redacted or (erased_at and parse_timestamp(order["processedAt"]) <= erased_at)):
        name = " ".join(filter(None, (order["customer"] or {}).values()))
        return {
            "customer": {"email": email if EMAIL_PATTERN.fullmatch(email) else "", "name": truncate_text(name)},
            "shipping_address": map_shipping_address(order),
            "shipments": map_shipments(order),
            "note": truncate_text(order["note"], 10_000),
        }
    if stored_order and stored_order.customer and stored_order.customer.email:
        # The erasure is waiting for an open action or return, which still needs the stored values.
        return {
            "customer": {"email": stored_order.customer.email},
            "shipping_address": stored_order.shipping_address,
            "shipments": stored_order.shipments,
            "note": stored_order.note,
        }
    return {"customer": {"email": ""}}


def _apply_refunds(number: str, shopify_payments: list[ShopifyPayment]) -> None:
    """Applies each charge that has a recent refund or a changed dispute status.

    Older refunds remain only a total on the `Payment`. As `Refund` rows, they would be reported under today's date.
    """
    cutoff = timezone.now() - timedelta(days=RECONCILIATION_DAYS)
    stored_payments = Payment.objects.filter(order=number, provider=SHOPIFY_PROVIDER)
    payments_by_reference = {payment.reference: payment for payment in stored_payments}
    for shopify_payment in shopify_payments:
        payment = payments_by_reference.get(shopify_payment.reference)
        has_recent_refund = any(created_at >= cutoff for created_at in shopify_payment.refunds.values())
        if payment and (shopify_payment.disputed != payment.disputed or has_recent_refund):
            apply_charge(payment, shopify_payment.charge)
