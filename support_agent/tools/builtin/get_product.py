from typing import Annotated

from pydantic import Field

from support_agent.core.schemas import Name, Schema
from support_agent.shop.models import Product
from support_agent.tools.base import Caller, ReadTool, ToolError
from support_agent.tools.payloads import GetProductResult, ProductDetails, VariantDetails
from support_agent.tools.registry import register

MAX_VARIANTS = 100


@register
class GetProduct(ReadTool):
    name = "get_product"
    activity = "Checking what is in stock"
    description = (
        "Reads a product's variants with their options, prices and availability. Use it to find the new_sku for an "
        "exchange, or to say what is in stock. Do not use it for what the customer paid: that is in get_order."
    )

    class Args(Schema):
        product_id: Annotated[Name, Field(description="The product's id, or the SKU of any of its variants.")]

    def run(self, caller: Caller, args: Args) -> GetProductResult:
        products = Product.objects.all()
        product = products.filter(id=args.product_id).first() or products.filter(variants__sku=args.product_id).first()
        if product is None:
            raise ToolError("PRODUCT_NOT_FOUND", "The catalogue has no such product.", "Use a SKU from get_order.")
        rows = product.variants.values("sku", "options", "unit_cents", "currency", "available")
        variants: list[VariantDetails] = list(rows.order_by("-available", "sku")[: MAX_VARIANTS + 1])
        details = ProductDetails(
            product_id=product.id,
            name=product.name,
            variants=variants[:MAX_VARIANTS],
            has_more=len(variants) > MAX_VARIANTS,
        )
        return {"product": details}
