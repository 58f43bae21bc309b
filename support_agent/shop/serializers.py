from collections.abc import Mapping
from typing import Any

from support_agent.shop.ledger import Ledger
from support_agent.shop.schemas import Address, LineData

VERBATIM_ORDER_FIELDS = (
    "number",
    "currency",
    "status",
    "placed_at",
    "shipped_at",
    "delivered_at",
    "delivery_estimated",
    "updated_at",
    "shipping_address",
    "shipments",
    "discount_cents",
    "tax_cents",
    "shipping_cents",
    "note",
)


def serialize_order(ledger: Ledger) -> dict[str, Any]:
    """Returns the order's current state in the `OrderData` schema."""
    order, customer = ledger.order, ledger.order.customer
    return {name: getattr(order, name) for name in VERBATIM_ORDER_FIELDS} | {
        "customer": {"email": (customer and customer.email) or "", "name": customer.name if customer else ""},
        "lines": [
            {name: value for name, value in line.items() if name in LineData.model_fields} for line in order.lines
        ],
        "payments": [
            {
                "provider": payment.provider,
                "reference": payment.reference,
                "amount_cents": payment.amount_cents,
                "refunded_cents": min(payment.refunded_cents, payment.amount_cents),
            }
            for payment in ledger.payments
        ],
        "hold": ledger.is_on_hold,
    }


def format_address(address: Mapping[str, str] | None) -> str:
    return ", ".join(address[field] for field in Address.model_fields if address and address.get(field))
