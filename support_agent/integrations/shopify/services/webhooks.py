"""Registers the webhook subscriptions, and dispatches verified deliveries by topic."""

from django.conf import settings
from django.urls import reverse
from pydantic import TypeAdapter

from support_agent.integrations.shopify.checks import is_shopify_configured
from support_agent.integrations.shopify.graphql.client import run_mutation
from support_agent.integrations.shopify.graphql.formats import LegacyId, Node
from support_agent.integrations.shopify.graphql.pagination import fetch_all_nodes
from support_agent.integrations.shopify.models import Feed, OrderLink, ProductLink
from support_agent.integrations.shopify.services.privacy import (
    DataRequest,
    RedactionRequest,
    report_data_request,
    report_shop_erasure_request,
    request_customer_erasure,
)
from support_agent.integrations.shopify.services.sync_requests import request_sync

# Each topic's `includeFields`. The first field is the id of the record to sync. The others only stop Shopify from
# deduplicating two deliveries.
ORDER_TOPICS = {
    "orders/create": ["id", "updated_at"],
    "orders/updated": ["id", "updated_at"],
    "orders/cancelled": ["id", "updated_at"],
    "refunds/create": ["order_id", "id"],
    "order_transactions/create": ["order_id", "id", "status"],
    "fulfillments/create": ["order_id", "id", "updated_at"],
    "fulfillments/update": ["order_id", "id", "updated_at", "shipment_status"],
}
PRODUCT_TOPICS = {
    "products/create": ["id", "updated_at"],
    "products/update": ["id", "updated_at"],
    "products/delete": ["id"],
}
LEGACY_ID_ADAPTER = TypeAdapter[int](LegacyId)


def dispatch_webhook(topic: str, payload: Node) -> None:
    """Ignores an unknown `topic`. Raises `ValueError`, `KeyError` or `TypeError` if `payload` is invalid for it."""
    if topic in ORDER_TOPICS:
        id_field = ORDER_TOPICS[topic][0]
        request_sync(OrderLink, LEGACY_ID_ADAPTER.validate_python(payload[id_field]))
    elif topic in PRODUCT_TOPICS:
        request_sync(ProductLink, LEGACY_ID_ADAPTER.validate_python(payload["id"]))
    elif "shop_domain" in payload and payload["shop_domain"] != settings.SHOPIFY_SHOP:
        # The signature covers the body, but not the `X-Shopify-Shop-Domain` header.
        raise ValueError("shop_domain does not match SHOPIFY_SHOP")
    elif topic == "customers/redact":
        request_customer_erasure(RedactionRequest.model_validate(payload))
    elif topic == "customers/data_request":
        report_data_request(DataRequest.model_validate(payload))
    elif topic == "shop/redact":
        report_shop_erasure_request()


def get_webhook_url() -> str:
    """Returns "" unless `PUBLIC_URL` uses HTTPS, which Shopify requires."""
    return settings.PUBLIC_URL + reverse("shopify:webhook") if settings.PUBLIC_URL.startswith("https://") else ""


def register_webhooks() -> int:
    """Returns the number of subscriptions that were created or updated."""
    subscriptions = fetch_all_nodes("Subscriptions", "webhookSubscriptions")
    # A subscription with another path belongs to another use of the same app.
    own_subscriptions = [node for node in subscriptions if node["uri"].endswith(reverse("shopify:webhook"))]
    url = get_webhook_url()
    changed_count = 0
    for topic, fields in (ORDER_TOPICS | PRODUCT_TOPICS).items():
        topic_enum = topic.replace("/", "_").upper()
        existing = [subscription for subscription in own_subscriptions if subscription["topic"] == topic_enum]
        if any(subscription["uri"] == url for subscription in existing):
            continue
        subscription_input = {"uri": url, "format": "JSON", "includeFields": fields}
        if existing:
            run_mutation("Resubscribe", id=existing[0]["id"], input=subscription_input)
        else:
            run_mutation("Subscribe", topic=topic_enum, input=subscription_input)
        changed_count += 1
    return changed_count


def register_webhooks_if_connected() -> None:
    """Runs periodically, because Shopify deletes a subscription whose deliveries keep failing."""
    if is_shopify_configured() and get_webhook_url() and Feed.objects.exists():
        register_webhooks()
