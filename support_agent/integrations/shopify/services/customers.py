"""Resolves a Shopify customer id, from a verified app proxy request, to a `Customer`."""

from django.core.cache import cache

from support_agent.integrations.shopify.graphql.client import execute_operation
from support_agent.integrations.shopify.graphql.formats import Node, build_global_id, truncate_text
from support_agent.integrations.shopify.services.erased_emails import get_erasure_time
from support_agent.shop.models import Customer
from support_agent.shop.services.customers import get_or_create_customer

# The widget requests a token on every page load, and each cache miss costs an API call.
CACHE_TIMEOUT_SECONDS = 300
# Cached for a negative result, since None means a cache miss.
NO_CUSTOMER_PK = 0


def find_customer_by_shopify_id(shopify_id: int) -> Customer | None:
    cache_key = f"shopify.shopper.{shopify_id}"
    if (pk := cache.get(cache_key)) is None:
        pk = _resolve_customer_pk(shopify_id)
        cache.set(cache_key, pk, CACHE_TIMEOUT_SECONDS)
    return Customer.objects.filter(pk=pk, erased_at=None).first()


def has_verified_email_accounts(shop: Node) -> bool:
    """New customer accounts sign in with an emailed code. A legacy account needs only a password, for any email."""
    return bool(shop["customerAccountsV2"]["customerAccountsVersion"] == "NEW_CUSTOMER_ACCOUNTS")


def _resolve_customer_pk(shopify_id: int) -> int:
    data = execute_operation("Shopper", {"id": build_global_id("Customer", shopify_id)}, throttle_timeout=2).data
    shopify_customer = data["customer"]
    is_verified = shopify_customer and shopify_customer["verifiedEmail"] and shopify_customer["defaultEmailAddress"]
    if not (is_verified and has_verified_email_accounts(data["shop"])):
        return NO_CUSTOMER_PK
    email = truncate_text(shopify_customer["defaultEmailAddress"]["emailAddress"]).lower()
    if get_erasure_time(email) and not Customer.objects.filter(email=email).exists():
        return NO_CUSTOMER_PK  # a page load must not store an erased email again
    return get_or_create_customer(email).pk
