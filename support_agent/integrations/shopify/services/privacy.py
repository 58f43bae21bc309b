"""Shopify's compliance webhooks. A request is stored before it is acknowledged, and kept until it is completed."""

from datetime import timedelta

from django.utils import timezone
from pydantic import BaseModel

from approvals.exceptions import Conflict
from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import acquire_lease, release_lease
from approvals.journal.services import journal_transaction
from approvals.services.follow_ups import close_follow_up, open_follow_up
from support_agent.agent.services.erasure import erase_customer
from support_agent.integrations.shopify.graphql.formats import LegacyId, truncate_text
from support_agent.integrations.shopify.models import Erasure, OrderLink
from support_agent.integrations.shopify.services.alerts import open_alert
from support_agent.integrations.shopify.services.erased_emails import record_erased_email
from support_agent.integrations.shopify.services.sync import retry_on_failure
from support_agent.shop.models import Customer, Order

ERASE_TASK = "support_agent.integrations.shopify.tasks.process_erasure"
ERASURE_FOLLOW_UP = "erasure"  # `FollowUp.kind`
CONFLICT_RETRY_DELAY = timedelta(minutes=15)


class ShopifyCustomer(BaseModel):
    id: LegacyId | None = None
    email: str | None = None

    @property
    def normalized_email(self) -> str:
        return truncate_text(self.email).lower()


class RedactionRequest(BaseModel):
    customer: ShopifyCustomer
    orders_to_redact: list[LegacyId]


class DataRequest(BaseModel):
    customer: ShopifyCustomer
    orders_requested: list[LegacyId]


def request_customer_erasure(request: RedactionRequest) -> None:
    """Erases every customer with the email or one of the orders. Orders not yet synced are marked as redacted."""
    order_ids = sorted(set(request.orders_to_redact))
    email = request.customer.normalized_email
    with journal_transaction():
        if email:
            record_erased_email(email)
        OrderLink.objects.bulk_create([OrderLink(pk=pk) for pk in order_ids], ignore_conflicts=True)
        OrderLink.objects.filter(pk__in=order_ids).update(is_redacted=True)
        orders = Order.objects.filter(pk__in=OrderLink.objects.filter(pk__in=order_ids).values("order"))
        orders.filter(customer=None).update(shipping_address=None, shipments=[], note="")
        unerased_customers = Customer.objects.filter(erased_at=None)
        matched_by_email = unerased_customers.filter(email=email)
        matched_by_order = unerased_customers.filter(pk__in=orders.values("customer"))
        for customer in {*matched_by_email, *matched_by_order}:
            erasure, _ = Erasure.objects.get_or_create(customer=customer, defaults={"due_at": timezone.now()})
            enqueue_on_commit(ERASE_TASK, erasure.pk)


def erase_if_due(pk: int) -> None:
    with acquire_lease(Erasure, pk) as erasure:
        if erasure is None:
            return
        with retry_on_failure(erasure, f"Customer {erasure.customer_id} has not been erased."):
            try:
                if erasure.customer.erased_at is None:
                    erase_customer(erasure.customer, actor="shopify")
            except Conflict as error:
                summary = f"Shopify has asked us to erase customer {erasure.customer_id}. {error} We keep trying."
                open_follow_up(ERASURE_FOLLOW_UP, erasure.customer_id, summary)
                release_lease(erasure, timezone.now() + CONFLICT_RETRY_DELAY, attempts=0)
            else:
                close_follow_up(ERASURE_FOLLOW_UP, erasure.customer_id)
                Erasure.objects.filter(pk=pk).delete()


def report_data_request(request: DataRequest) -> None:
    if customer := Customer.objects.filter(email=request.customer.normalized_email).first():
        summary = f"Customer {customer.pk} (in Shopify: {request.customer.id}) has asked for a copy of their data."
        open_alert(f"data {customer.pk}", f"{summary} Export their entries from the audit log and send them.")


def report_shop_erasure_request() -> None:
    """Only opens a follow-up: the journal is the shop's own record, so staff must decide whether to delete it."""
    open_alert("shop", "The app was uninstalled, and Shopify asks that the data which came from it be erased.")
