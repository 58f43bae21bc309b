from support_agent.importing.parsers.layouts import advanced_order_export, plain, shopify, webtoffee
from support_agent.importing.parsers.layouts.layout import Layout

LAYOUTS = (
    shopify.LAYOUT,
    webtoffee.ROW_PER_ORDER_LAYOUT,
    webtoffee.ROW_PER_ITEM_LAYOUT,
    advanced_order_export.LAYOUT,
    plain.LAYOUT,
)

__all__ = ["LAYOUTS", "Layout"]
