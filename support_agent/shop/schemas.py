"""Schemas of incoming orders and products."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, StrictBool, StringConstraints, model_validator

from support_agent.core.money import MAX_CENTS
from support_agent.core.schemas import (
    NO_NUL,
    Cents,
    Currency,
    Name,
    Quantity,
    Schema,
    ShortText,
    Timestamp,
    normalize_email,
)
from support_agent.shop.gateways import list_accepted_providers
from support_agent.shop.models import MANUAL_PROVIDER
from support_agent.shop.references import STRIPE_REFERENCE_PATTERN


def _validate_http_url(url: str) -> str:
    if url and not url.lower().startswith(("https://", "http://")):
        raise ValueError("must start with https:// or http://")
    return url


class Address(Schema):
    name: ShortText = ""
    line1: ShortText = ""
    line2: ShortText = ""
    city: ShortText = ""
    region: ShortText = ""
    postal_code: ShortText = ""
    country: ShortText = ""


class CustomerData(Schema):
    email: Annotated[ShortText, AfterValidator(lambda text: text and normalize_email(text))]
    name: ShortText = ""


class LineData(Schema):
    sku: Name
    name: Annotated[str, StringConstraints(min_length=1, max_length=1000), NO_NUL]
    quantity: Quantity
    unit_cents: Cents
    final_sale: StrictBool = False


class PaymentData(Schema):
    provider: Name
    reference: ShortText = ""
    amount_cents: Cents
    refunded_cents: Cents = 0

    @model_validator(mode="after")
    def validate_payment(self) -> Self:
        providers = [MANUAL_PROVIDER, *list_accepted_providers()]
        if self.provider not in providers:
            raise ValueError(f"provider must be one of: {', '.join(providers)}")
        if self.provider == "stripe" and not STRIPE_REFERENCE_PATTERN.fullmatch(self.reference):
            raise ValueError("a Stripe reference starts with ch_, py_ or pi_")
        if self.refunded_cents > self.amount_cents:
            raise ValueError("refunded_cents is more than amount_cents")
        return self


class ShipmentData(Schema):
    carrier: ShortText = ""
    tracking_number: ShortText = ""
    url: Annotated[str, StringConstraints(max_length=2000), NO_NUL, AfterValidator(_validate_http_url)] | None = None
    expected_at: Timestamp | None = None


class OrderData(Schema):
    number: Annotated[str, StringConstraints(min_length=1, max_length=100), NO_NUL]
    customer: CustomerData
    currency: Currency
    status: Literal["unshipped", "shipped", "delivered", "cancelled"]
    placed_at: Timestamp
    shipped_at: Timestamp | None = None
    delivered_at: Timestamp | None = None
    delivery_estimated: StrictBool = False
    updated_at: Timestamp | None = None
    shipping_address: Address | None = None
    shipments: Annotated[list[ShipmentData], Field(max_length=100)] = []
    lines: Annotated[list[LineData], Field(min_length=1, max_length=1000)]
    discount_cents: Cents = 0
    tax_cents: Cents = 0
    shipping_cents: Cents = 0
    note: Annotated[str, StringConstraints(max_length=10_000), NO_NUL] = ""
    payments: Annotated[list[PaymentData], Field(max_length=50)] = []
    hold: StrictBool = Field(False, description="Ours to set, and ignored on the way in.")

    @model_validator(mode="after")
    def validate_order(self) -> Self:
        subtotal_cents = sum(line.unit_cents * line.quantity for line in self.lines)
        if subtotal_cents > MAX_CENTS:
            raise ValueError(f"the lines add up to more than {MAX_CENTS} cents")
        if self.discount_cents > subtotal_cents + self.tax_cents + self.shipping_cents:
            raise ValueError("discount_cents is more than the order costs")
        if len({(payment.provider, payment.reference) for payment in self.payments}) < len(self.payments):
            raise ValueError("two payments have the same reference")
        return self


class PricedLineData(LineData):
    paid_cents: Cents


class PricedOrderData(OrderData):
    """An order from a connector that supplies each line's own discount and tax."""

    lines: Annotated[list[PricedLineData], Field(min_length=1, max_length=1000)]  # type: ignore[assignment]


class VariantData(Schema):
    sku: Name
    options: Annotated[dict[Name, ShortText], Field(max_length=20)] = {}
    unit_cents: Cents
    currency: Currency
    available: StrictBool = True


class ProductData(Schema):
    id: Name
    name: Name
    variants: Annotated[list[VariantData], Field(max_length=2048)]

    @model_validator(mode="after")
    def validate_unique_skus(self) -> Self:
        if len({variant.sku for variant in self.variants}) < len(self.variants):
            raise ValueError("two variants have the same sku")
        return self
