from django.db import models
from django.db.models import Q

from approvals.jobs.leases import LeasedModel, build_due_index
from approvals.models import Action
from support_agent.shop.models import Customer, Order


class SyncedResource(LeasedModel):
    """A Shopify resource, keyed by its Shopify id. `due_at` is the time of its next sync."""

    id = models.BigIntegerField(primary_key=True)
    cues = models.BigIntegerField(default=0, help_text="Tells a worker that more news came while it was reading.")

    class Meta:
        abstract = True


class OrderLink(SyncedResource):
    order = models.OneToOneField(Order, models.PROTECT, null=True, related_name="+")
    is_held = models.BooleanField(default=False, help_text="Set before a hold is placed, and cleared once it is gone.")
    is_redacted = models.BooleanField(default=False, help_text="Shopify has asked us to erase its personal details.")

    class Meta:
        indexes = [
            build_due_index("shopify_order_due"),
            models.Index(fields=["order"], condition=Q(is_held=True), name="shopify_order_held"),
        ]


class ProductLink(SyncedResource):
    class Meta:
        indexes = [build_due_index("shopify_product_due")]


class OpenReturn(models.Model):
    """A return that may be open in Shopify. The row is deleted once the return is completed there."""

    action = models.OneToOneField(Action, models.PROTECT, primary_key=True, related_name="+")
    link = models.ForeignKey(OrderLink, models.PROTECT, related_name="open_returns")


class Feed(LeasedModel):
    """The sync checkpoint of the orders or the products. The initial load and the catch-up share it."""

    id = models.TextField(primary_key=True)
    read_until = models.DateTimeField(null=True)


class Erasure(LeasedModel):
    """A pending request from Shopify to erase a customer. The row is deleted on completion."""

    customer = models.OneToOneField(Customer, models.PROTECT, related_name="+")


class ErasedAddress(models.Model):
    """An erased email. Orders placed under it up to `erased_at` are stored without personal data."""

    digest = models.CharField(primary_key=True, max_length=64, help_text="A keyed hash of the email.")
    erased_at = models.DateTimeField()
