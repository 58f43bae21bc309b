"""Fetches products from Shopify and upserts them."""

from collections import Counter
from decimal import Decimal

from support_agent.core.money import to_cents
from support_agent.integrations.shopify.graphql.client import execute_operation, run_query
from support_agent.integrations.shopify.graphql.formats import Node, build_global_id, get_legacy_id, truncate_text
from support_agent.integrations.shopify.graphql.pagination import fetch_all_nodes
from support_agent.integrations.shopify.mappers.lines import build_sku_alias
from support_agent.integrations.shopify.services.alerts import open_alert
from support_agent.shop.models import Product, Variant
from support_agent.shop.schemas import ProductData
from support_agent.shop.services.orders import upsert_products

PURCHASABLE_STATUSES = {"ACTIVE", "UNLISTED"}


def refresh_product(product_id: int) -> None:
    variables = {"id": build_global_id("Product", product_id)}
    if product := execute_operation("Product", variables, throttle_timeout=0).data["product"]:
        upsert_shopify_products([product])
    else:
        Variant.objects.filter(product=str(product_id)).update(available=False)


def upsert_shopify_products(products: list[Node]) -> list[str]:
    """Returns one message for each product that was skipped as invalid."""
    currency = run_query("Currency")["shop"]["currencyCode"]
    skip_reasons = []
    for product in products:
        product_id = get_legacy_id(product)
        first_page = product["variants"]
        variants = fetch_all_nodes("ProductVariants", "product.variants", first_page=first_page, id=product["id"])
        if product["status"] == "DRAFT" and not Product.objects.filter(pk=product_id).exists():
            continue  # unpublished, so it must not be shown to customers
        try:
            upsert_products([_map_product(product, variants, currency)])
        except ValueError:
            reason = f"Product {product_id} could not be taken in from Shopify, so it cannot be exchanged."
            skip_reasons.append(reason)
            open_alert("product", reason)
    return skip_reasons


def _map_product(product: Node, variants: list[Node], currency: str) -> ProductData:
    product_id = get_legacy_id(product)
    sku_counts = Counter(truncate_text(variant["sku"]) for variant in variants)
    conflicting_variants = Variant.objects.filter(sku__in=sku_counts).exclude(product=product_id)
    sku_counts.update(conflicting_variants.values_list("sku", flat=True))
    # A stored alias is permanent, because orders and returns already refer to it.
    stored_skus = set(Variant.objects.filter(product=product_id).values_list("sku", flat=True))

    def resolve_sku(variant: Node) -> str:
        sku, alias = truncate_text(variant["sku"]), build_sku_alias(variant)
        return sku if sku and sku_counts[sku] == 1 and alias not in stored_skus else alias

    variant_data = [
        {
            "sku": resolve_sku(variant),
            "options": _map_options(variant),
            "unit_cents": to_cents(Decimal(variant["price"]), currency),
            "currency": currency,
            "available": variant["availableForSale"] and product["status"] in PURCHASABLE_STATUSES,
        }
        for variant in variants
    ]
    product_data = {"id": product_id, "name": truncate_text(product["title"]), "variants": variant_data}
    return ProductData.model_validate(product_data)


def _map_options(variant: Node) -> dict[str, str]:
    options = {truncate_text(option["name"]): truncate_text(option["value"]) for option in variant["selectedOptions"]}
    return {} if options == {"Title": "Default Title"} else options
