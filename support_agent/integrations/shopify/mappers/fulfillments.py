"""Maps an order's fulfillments to its status and shipments, and maps its shipping address."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone

from support_agent.integrations.shopify.graphql.formats import Node, parse_timestamp, truncate_text
from support_agent.shop.models import Order

# Many carriers send Shopify no tracking events. Without a delivery date, their shipments could never be returned and
# no policy window would close.
PRESUMED_DELIVERED_AFTER = timedelta(days=7)
UNTRACKED_STATUSES = {None, "FULFILLED", "MARKED_AS_FULFILLED"}
DELIVERED_STATUSES = {"DELIVERED", "PICKED_UP"}
MAX_SHIPMENTS = 100
MAX_URL_LENGTH = 2000
# Keys of `Order.shipping_address`, and the matching fields of Shopify's `MailingAddress`.
ADDRESS_FIELDS = {
    "name": "name",
    "line1": "address1",
    "line2": "address2",
    "city": "city",
    "region": "provinceCode",
    "postal_code": "zip",
    "country": "countryCodeV2",
}


class Delivery(NamedTuple):
    delivered_at: datetime
    is_estimated: bool


def get_successful_fulfillments(order: Node) -> list[Node]:
    return [fulfillment for fulfillment in order["fulfillments"] if fulfillment["status"] == "SUCCESS"]


def map_fulfillment_status(order: Node) -> Node:
    fulfillments = get_successful_fulfillments(order)
    shipped_at = min((parse_timestamp(fulfillment["createdAt"]) for fulfillment in fulfillments), default=None)
    if order["cancelledAt"]:
        return {"status": Order.Status.CANCELLED, "shipped_at": shipped_at}
    if not fulfillments:
        return {"status": Order.Status.UNSHIPPED, "shipped_at": None}
    deliveries = [delivery for fulfillment in fulfillments if (delivery := _map_delivery(fulfillment))]
    if order["displayFulfillmentStatus"] != "FULFILLED" or len(deliveries) < len(fulfillments):
        return {"status": Order.Status.SHIPPED, "shipped_at": shipped_at}
    return {
        "status": Order.Status.DELIVERED,
        "shipped_at": shipped_at,
        "delivered_at": max(delivery.delivered_at for delivery in deliveries),
        "delivery_estimated": any(delivery.is_estimated for delivery in deliveries),
    }


def map_shipments(order: Node) -> list[Node]:
    return [
        {
            "carrier": truncate_text(tracking["company"]),
            "tracking_number": truncate_text(tracking["number"]),
            "url": _sanitize_url(tracking["url"]),
            "expected_at": fulfillment["estimatedDeliveryAt"],
        }
        for fulfillment in get_successful_fulfillments(order)
        for tracking in fulfillment["trackingInfo"]
    ][:MAX_SHIPMENTS]


def map_shipping_address(order: Node) -> dict[str, str] | None:
    address = order["shippingAddress"]
    return {key: truncate_text(address[field]) for key, field in ADDRESS_FIELDS.items()} if address else None


def _map_delivery(fulfillment: Node) -> Delivery | None:
    shipped_at = parse_timestamp(fulfillment["createdAt"])
    if fulfillment["deliveredAt"] or fulfillment["displayStatus"] in DELIVERED_STATUSES:
        return Delivery(parse_timestamp(fulfillment["deliveredAt"] or fulfillment["updatedAt"]), is_estimated=False)
    if not fulfillment["requiresShipping"]:
        return Delivery(shipped_at, is_estimated=False)
    if fulfillment["displayStatus"] in UNTRACKED_STATUSES and timezone.now() - shipped_at >= PRESUMED_DELIVERED_AFTER:
        return Delivery(shipped_at, is_estimated=True)
    return None


def _sanitize_url(url: str | None) -> str | None:
    return url if url and len(url) <= MAX_URL_LENGTH and url.lower().startswith(("https://", "http://")) else None
