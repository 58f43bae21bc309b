from collections.abc import Iterator

from django.conf import settings


def is_shopify_configured() -> bool:
    return bool(settings.SHOPIFY_SHOP)


def check_shopify_settings() -> Iterator[str]:
    has_credentials = settings.SHOPIFY_CLIENT_ID or settings.SHOPIFY_ACCESS_TOKEN
    if not settings.SHOPIFY_SHOP and (has_credentials or settings.SHOPIFY_CLIENT_SECRET):
        yield "SHOPIFY_SHOP is not set, so the Shopify app's credentials lead to no shop."
    if settings.SHOPIFY_SHOP and not has_credentials:
        yield "SHOPIFY_CLIENT_ID is not set, nor a legacy app's SHOPIFY_ACCESS_TOKEN, so Shopify cannot be called."
    if settings.SHOPIFY_SHOP and not settings.SHOPIFY_CLIENT_SECRET:
        yield "SHOPIFY_CLIENT_SECRET is not set, so nothing that Shopify sends can be verified."
    if settings.SHOPIFY_SHOP and settings.SHOP_ENDPOINT_URL:
        yield "SHOP_ENDPOINT_URL and SHOPIFY_SHOP are both set, and only one of them can make changes to orders."
