"""Maps an order's line items to order lines, each with the amount that the customer paid for it."""

from collections import Counter, defaultdict
from typing import NamedTuple, TypedDict

from support_agent.integrations.shopify.graphql.formats import Node, get_legacy_id, parse_cents, truncate_text
from support_agent.shop.models import Return, Variant
from support_agent.shop.payloads import OrderLine
from support_agent.shop.pricing import allocate_cents

FINAL_SALE_TAG = "final-sale"


class OrderAmounts(TypedDict):
    lines: list[OrderLine]
    discount_cents: int
    tax_cents: int
    # Includes duties and fees, since no return refunds them either.
    shipping_cents: int


class PricedLineItem(NamedTuple):
    """`quantity` units of a line item. Each amount is the total for those units."""

    line_item: Node
    quantity: int
    price_cents: int
    discount_cents: int
    # Zero if prices include tax.
    tax_cents: int

    @property
    def total_cents(self) -> int:
        return self.price_cents - self.discount_cents + self.tax_cents


def build_sku_alias(variant: Node) -> str:
    """Replaces a SKU that is missing, or that several variants share."""
    return f"variant-{get_legacy_id(variant)}"


def map_line_skus(order: Node) -> dict[str, str]:
    """Returns the local SKU of each line item, keyed by its global id."""
    line_items = order["lineItems"]["nodes"]
    aliases = {
        item["id"]: build_sku_alias(item["variant"]) if item["variant"] else f"item-{get_legacy_id(item)}"
        for item in line_items
    }
    stored_aliases = set(Variant.objects.filter(sku__in=aliases.values()).values_list("sku", flat=True))
    aliases_by_sku = defaultdict(set)
    for item in line_items:
        aliases_by_sku[truncate_text(item["sku"])].add(aliases[item["id"]])

    def resolve_sku(item: Node) -> str:
        sku, alias = truncate_text(item["sku"]), aliases[item["id"]]
        return sku if sku and len(aliases_by_sku[sku]) == 1 and alias not in stored_aliases else alias

    return {item["id"]: resolve_sku(item) for item in line_items}


def map_order_amounts(order: Node) -> OrderAmounts:
    skus = map_line_skus(order)
    priced_items = [
        _price_line_item(item, quantity, order) for item, quantity in _compute_quantities(order, skus) if quantity
    ]
    original_shipping_cents = _compute_shipping_cents(order, "totalPriceSet", "quantity")
    current_shipping_cents = _compute_shipping_cents(order, "currentTotalPriceSet", "currentQuantity")
    return {
        "lines": [_map_order_line(priced, skus[priced.line_item["id"]]) for priced in priced_items],
        "discount_cents": sum(priced.discount_cents for priced in priced_items),
        "tax_cents": sum(priced.tax_cents for priced in priced_items),
        # The larger of the two: if the total were too low, the payments would look like a duplicate charge.
        "shipping_cents": max(original_shipping_cents, current_shipping_cents, 0),
    }


def _map_order_line(priced: PricedLineItem, sku: str) -> OrderLine:
    return {
        "sku": sku,
        "name": truncate_text(priced.line_item["name"], 1000) or sku,
        "quantity": priced.quantity,
        "unit_cents": priced.price_cents // priced.quantity,
        "paid_cents": max(priced.total_cents, 0),
        "final_sale": priced.line_item["isGiftCard"] or FINAL_SALE_TAG in _get_product_tags(priced.line_item),
    }


def _compute_quantities(order: Node, skus: dict[str, str]) -> list[tuple[Node, int]]:
    """Excludes units removed or refunded in Shopify, except those of local returns, which the ledger deducts itself."""
    line_items = order["lineItems"]["nodes"]
    returned_units = Counter[str]()
    for local_return in Return.objects.filter(order=order["name"]).exclude(status=Return.Status.CLOSED):
        for part in local_return.parts:
            returned_units[part["sku"]] += part["quantity"]
    quantities = []
    for item in line_items:
        sku = skus[item["id"]]
        returned_count = min(returned_units[sku], item["quantity"] - item["currentQuantity"])
        returned_units[sku] -= returned_count
        quantities.append((item, item["currentQuantity"] + returned_count))
    is_emptied = order["cancelledAt"] or not any(quantity for _, quantity in quantities)
    return [(item, item["quantity"]) for item in line_items] if is_emptied else quantities


def _compute_shipping_cents(order: Node, total_field: str, quantity_field: str) -> int:
    """The part of `order[total_field]` that no line item accounts for."""
    line_items = [item for item in order["lineItems"]["nodes"] if item[quantity_field]]
    lines_cents = sum(_price_line_item(item, item[quantity_field], order).total_cents for item in line_items)
    return parse_cents(order[total_field], order["presentmentCurrencyCode"]) - lines_cents


def _price_line_item(item: Node, quantity: int, order: Node) -> PricedLineItem:
    """Prorates the discount and the tax, because Shopify's amounts cover every unit that was ever on the line."""
    currency = order["presentmentCurrencyCode"]
    allocations = item["discountAllocations"]
    tax_lines = [] if order["taxesIncluded"] else item["taxLines"]
    discount_cents = sum(parse_cents(allocation["allocatedAmountSet"], currency) for allocation in allocations)
    tax_cents = sum(parse_cents(tax_line["priceSet"], currency) for tax_line in tax_lines)
    if quantity < item["quantity"]:
        weights = [quantity, item["quantity"] - quantity]
        discount_cents = allocate_cents(discount_cents, weights, currency)[0]
        tax_cents = allocate_cents(tax_cents, weights, currency)[0]
    price_cents = parse_cents(item["originalUnitPriceSet"], currency) * quantity
    return PricedLineItem(item, quantity, price_cents, discount_cents, tax_cents)


def _get_product_tags(item: Node) -> set[str]:
    return {tag.lower() for tag in item["product"]["tags"]} if item["product"] else set()
