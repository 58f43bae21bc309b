"""The schema of a sample shop, with dates relative to now. Used by `shop.yaml` and by evaluation scenarios."""

from collections.abc import Iterable
from datetime import timedelta
from functools import cache
from importlib.resources import files
from typing import Annotated, Any, Literal, Self

import yaml
from django.utils import timezone
from pydantic import Field, model_validator

from approvals.journal.services import journal_transaction
from payments_sim import Control
from support_agent.core.schemas import Cents, Currency, Email, Name, Quantity, Schema
from support_agent.policy.document import Policy
from support_agent.policy.models import Article
from support_agent.policy.selectors import get_current_policy
from support_agent.policy.services import publish_policy
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import MANUAL_PROVIDER, Order
from support_agent.shop.schemas import Address, OrderData, ProductData
from support_agent.shop.serializers import serialize_order
from support_agent.shop.services.orders import upsert_orders, upsert_products


class SampleVariant(Schema):
    options: dict[Name, Name] = {}
    cents: Cents | None = None
    available: bool = True


class SampleProduct(Schema):
    name: Name
    cents: Cents
    final_sale: bool = False
    variants: dict[Name, SampleVariant]

    def get_unit_cents(self, sku: str) -> int:
        cents = self.variants[sku].cents
        return self.cents if cents is None else cents

    def build_line(self, sku: str, quantity: int) -> dict[str, Any]:
        options = ", ".join(value for _, value in sorted(self.variants[sku].options.items()))
        name = f"{self.name} ({options})" if options else self.name
        cents = self.get_unit_cents(sku)
        return {"sku": sku, "name": name, "quantity": quantity, "unit_cents": cents, "final_sale": self.final_sale}


class SampleOrder(Schema):
    items: Annotated[dict[Name, Quantity], Field(min_length=1, max_length=100)]
    status: Literal["unshipped", "shipped", "delivered", "cancelled"] = "delivered"
    days_ago: Annotated[float, Field(ge=0, le=3650, description="Since it reached that status.")] = 3
    discount_cents: Cents = 0
    tax_cents: Cents = 0
    shipping_cents: Cents = 0
    times_charged: Annotated[int, Field(ge=0, le=10)] = 1
    paid_by: Literal["stripe", "manual"] = "stripe"
    note: str = ""


class SampleCustomer(Schema):
    name: Name
    about: str = Field("", description="Set for those whom a visitor of the demo can be.")
    currency: Currency = "USD"
    address: Address = Address()
    orders: dict[Name, SampleOrder] = {}


class SampleShop(Schema):
    policy: Policy = Policy()
    articles: dict[Name, str] = {}
    products: dict[Name, SampleProduct]
    customers: Annotated[dict[Email, SampleCustomer], Field(min_length=1)]

    @model_validator(mode="after")
    def validate_orders(self) -> Self:
        for email, customer in self.customers.items():
            for number, order in customer.orders.items():
                self._build_unpaid_order(email, number, order)
        return self

    @property
    def selectable_customers(self) -> dict[str, SampleCustomer]:
        """The customers that the start page can sign in as, by email."""
        return {email: customer for email, customer in self.customers.items() if customer.about}

    def install(self, provider: Control) -> None:
        """Charges the orders at `provider`, then saves the whole shop in one transaction."""
        orders = [
            self.charge_order(email, number, order, provider)
            for email, customer in self.customers.items()
            for number, order in customer.orders.items()
        ]
        with journal_transaction():
            publish_policy(self.policy, base_version=get_current_policy().number)
            for title, body in self.articles.items():
                Article.objects.update_or_create(title=title, defaults={"body": body})
            upsert_products(list(self._build_products()))
            upsert_orders(orders)

    def refresh_order_dates(self) -> None:
        """Recomputes the stored orders' dates relative to now, and preserves all other changes to them."""
        samples = {number: order for customer in self.customers.values() for number, order in customer.orders.items()}
        updates = [
            serialize_order(Ledger.from_order(order)) | _build_timeline_fields(order.pk, samples[order.pk])
            for order in Order.objects.filter(pk__in=samples).select_related("customer")
        ]
        upsert_orders([OrderData.model_validate(update) for update in updates])

    def charge_order(self, email: str, number: str, order: SampleOrder, provider: Control) -> OrderData:
        """Makes `order.times_charged` payments, and returns the unsaved order with them."""
        data = self._build_unpaid_order(email, number, order)
        subtotal_cents = sum(line.unit_cents * line.quantity for line in data.lines)
        total_cents = subtotal_cents - data.discount_cents + data.tax_cents + data.shipping_cents
        payment_count = order.times_charged if total_cents else 0
        payments = []
        for payment_number in range(1, payment_count + 1):
            if order.paid_by == MANUAL_PROVIDER:
                reference = f"transfer-{number}-{payment_number}"
            else:
                reference = provider.charge(total_cents, data.currency)["id"]
            payments.append({"provider": order.paid_by, "reference": reference, "amount_cents": total_cents})
        return OrderData.model_validate(data.model_dump() | {"payments": payments})

    def _build_unpaid_order(self, email: str, number: str, order: SampleOrder) -> OrderData:
        customer = self.customers[email]
        return OrderData.model_validate(
            {
                "number": number,
                "customer": {"email": email, "name": customer.name},
                "currency": customer.currency,
                "shipping_address": customer.address.model_dump() | {"name": customer.name},
                "lines": [self._get_product(sku).build_line(sku, quantity) for sku, quantity in order.items.items()],
                **order.model_dump(include={"status", "discount_cents", "tax_cents", "shipping_cents", "note"}),
                **_build_timeline_fields(number, order),
            }
        )

    def _get_product(self, sku: str) -> SampleProduct:
        if product := next((product for product in self.products.values() if sku in product.variants), None):
            return product
        raise ValueError(f"no product has the SKU {sku}")

    def _build_products(self) -> Iterable[ProductData]:
        currency = next(iter(self.customers.values())).currency
        for product_id, product in self.products.items():
            variants = [
                {
                    "sku": sku,
                    "unit_cents": product.get_unit_cents(sku),
                    "currency": currency,
                    **variant.model_dump(exclude={"cents"}),
                }
                for sku, variant in product.variants.items()
            ]
            yield ProductData.model_validate({"id": product_id, "name": product.name, "variants": variants})


def _build_timeline_fields(number: str, order: SampleOrder) -> dict[str, Any]:
    """Returns the timestamps and shipments that `order.status` and `order.days_ago` imply."""
    updated_at = timezone.now() - timedelta(days=order.days_ago)
    if order.status in ("unshipped", "cancelled"):
        return {"placed_at": updated_at, "updated_at": updated_at}
    is_delivered = order.status == "delivered"
    shipped_at = updated_at - timedelta(days=3) if is_delivered else updated_at
    expected_at = shipped_at + timedelta(days=4)
    return {
        "placed_at": shipped_at - timedelta(days=1),
        "shipped_at": shipped_at,
        "delivered_at": updated_at if is_delivered else None,
        "updated_at": updated_at,
        "shipments": [{"carrier": "Sample Post", "tracking_number": f"SP-{number}-77", "expected_at": expected_at}],
    }


@cache
def load_demo_shop() -> SampleShop:
    return SampleShop.model_validate(yaml.safe_load(files(__package__).joinpath("shop.yaml").read_text("utf-8")))
