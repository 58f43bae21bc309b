from collections.abc import Sequence
from typing import Any

from django.db import models
from django.db.models import Q
from django.db.models.functions import Lower
from django.utils import timezone

from approvals.jobs.leases import LeasedModel, build_due_index
from approvals.models import Action
from support_agent.shop.payloads import OrderLine, ReturnPart

MANUAL_PROVIDER = "manual"


class Customer(models.Model):
    """`email` is null for a guest and for an erased customer."""

    email = models.TextField(unique=True, null=True)  # noqa: DJ001
    name = models.TextField(default="")
    erased_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(Lower("name"), name="customer_by_name")]

    def __str__(self) -> str:
        return self.email or ("Erased customer" if self.erased_at else "Guest")


class Order(models.Model):
    class Status(models.TextChoices):
        UNSHIPPED = "unshipped"
        SHIPPED = "shipped"
        DELIVERED = "delivered"
        CANCELLED = "cancelled"

    number = models.TextField(primary_key=True)
    key = models.TextField(help_text="The number without case, spaces or punctuation.")
    customer = models.ForeignKey(Customer, models.PROTECT, null=True, related_name="orders", db_index=False)
    currency = models.CharField(max_length=3)
    status = models.TextField(choices=Status)
    placed_at = models.DateTimeField()
    shipped_at = models.DateTimeField(null=True)
    delivered_at = models.DateTimeField(null=True)
    delivery_estimated = models.BooleanField(default=False, help_text="The delivery date is the fulfilment date.")
    updated_at = models.DateTimeField(null=True, help_text="The shop's own time of its last change.")
    received_at = models.DateTimeField(default=timezone.now, help_text="When we last learned something new.")
    shipping_address = models.JSONField(null=True)
    shipments = models.JSONField(default=list)
    lines: models.JSONField[list[OrderLine], list[OrderLine]] = models.JSONField(
        help_text="Each carries `paid_cents`: its price with its share of discount and tax."
    )
    discount_cents = models.BigIntegerField(default=0)
    tax_cents = models.BigIntegerField(default=0)
    shipping_cents = models.BigIntegerField(default=0)
    note = models.TextField(default="")
    credited_cents = models.BigIntegerField(default=0)
    from_file = models.BooleanField(default=False, help_text="Only files have described it, so a file may correct it.")
    cancelled_here = models.BooleanField(default=False, help_text="No update from the shop undoes this.")

    class Meta:
        indexes = [
            models.Index(fields=["customer", "placed_at"], name="order_by_customer"),
            models.Index(fields=["key"], name="order_by_key"),
        ]

    def __str__(self) -> str:
        return self.number

    @property
    def total_cents(self) -> int:
        return sum(line["paid_cents"] for line in self.lines) + self.shipping_cents


class Payment(LeasedModel):
    """One charge. A webhook sets `due_at` to request a sync with the provider."""

    order = models.ForeignKey(Order, models.PROTECT, related_name="payments", db_index=False)
    provider = models.TextField()
    reference = models.TextField()
    amount_cents = models.BigIntegerField()
    charge_id = models.TextField(default="", help_text="The provider's charge, where the reference is not it.")
    captured_cents = models.BigIntegerField(null=True, help_text="Set where the provider took less than the shop says.")
    ours_cents = models.BigIntegerField(default=0, help_text="Our refunds that are pending or have succeeded.")
    seen_outside_cents = models.BigIntegerField(default=0, help_text="Others' refunds that the provider lists.")
    told_outside_cents = models.BigIntegerField(default=0, help_text="Refunds that the shop reported beyond ours.")
    disputed = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["order", "provider", "reference"], name="payment_once_an_order"),
            models.UniqueConstraint(
                fields=["reference", "provider"], condition=~Q(provider=MANUAL_PROVIDER), name="charge_pays_one_order"
            ),
        ]
        indexes = [
            build_due_index("payment_due"),
            models.Index(fields=["charge_id"], condition=~Q(charge_id=""), name="payment_by_charge"),
        ]

    def __str__(self) -> str:
        return self.reference

    @property
    def paid_cents(self) -> int:
        return self.amount_cents if self.captured_cents is None else min(self.amount_cents, self.captured_cents)

    @property
    def external_cents(self) -> int:
        """The shop and the provider report the same refunds, so this is the maximum of their totals, not the sum."""
        return max(self.seen_outside_cents, self.told_outside_cents)

    @property
    def refunded_cents(self) -> int:
        return self.ours_cents + self.external_cents


class Refund(models.Model):
    """One payout to a customer. Each timestamp is set once, so the report for a closed period never changes."""

    class Kind(models.TextChoices):
        CARD = "card", "Card refund"
        MANUAL = "manual", "Manual refund"
        CREDIT = "credit", "Store credit"
        EXTERNAL = "outside", "Refund made outside"

    order = models.ForeignKey(Order, models.PROTECT, related_name="refunds")
    payment = models.ForeignKey(Payment, models.PROTECT, null=True, related_name="refunds", db_index=False)
    action = models.ForeignKey(Action, models.PROTECT, null=True, related_name="refunds", db_index=False)
    tag = models.TextField(null=True, help_text="The key of the step that made it.")  # noqa: DJ001
    kind = models.TextField(choices=Kind)
    reference = models.TextField(help_text="The provider's id, or what staff noted.")
    amount_cents = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    created_at = models.DateTimeField(default=timezone.now)
    succeeded_at = models.DateTimeField(null=True)
    failed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tag"], name="refund_once_a_step"),
            models.UniqueConstraint(
                fields=["reference"], condition=Q(kind__in=["card", "outside"]), name="refund_once_at_the_provider"
            ),
        ]
        indexes = [
            models.Index(fields=["succeeded_at"], name="refund_by_success"),
            models.Index(fields=["failed_at"], condition=Q(failed_at__isnull=False), name="refund_by_failure"),
        ]

    @property
    def status(self) -> str:
        return "failed" if self.failed_at else "succeeded" if self.succeeded_at else "pending"


class Return(models.Model):
    """A return of goods. While it is open, the ledger reserves its units and its amount."""

    class Status(models.TextChoices):
        OPEN = "open"
        RECEIVED = "received"
        CLOSED = "closed"

    action = models.OneToOneField(Action, models.PROTECT, primary_key=True, related_name="opened_return")
    order = models.ForeignKey(Order, models.PROTECT, related_name="returns")
    status = models.TextField(choices=Status, default=Status.OPEN)
    parts: models.JSONField[Sequence[ReturnPart], list[ReturnPart]] = models.JSONField(
        help_text="What was announced and, once received, what arrived."
    )
    address = models.TextField()
    deadline = models.DateField()
    refund = models.OneToOneField(Action, models.PROTECT, null=True, related_name="+")

    @property
    def reference(self) -> str:
        return format_return_reference(self.action_id)


def format_return_reference(action_id: Any) -> str:
    return f"R-{str(action_id)[:8].upper()}"


class Product(models.Model):
    id = models.TextField(primary_key=True)
    name = models.TextField()

    def __str__(self) -> str:
        return self.name


class Variant(models.Model):
    sku = models.TextField(primary_key=True)
    product = models.ForeignKey(Product, models.CASCADE, related_name="variants")
    options = models.JSONField(default=dict)
    unit_cents = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    available = models.BooleanField()

    def __str__(self) -> str:
        options = ", ".join(value for _, value in sorted(self.options.items()))
        return f"{self.product.name} ({options})" if options else self.product.name
