"""Refunds payments that were made through Shopify, whichever payment processor handled them."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from approvals.exceptions import ServiceUnavailable
from approvals.models import Action, Origin
from approvals.steps import Step, StepOutcome, StepStatus
from support_agent.integrations.shopify.checks import is_shopify_configured
from support_agent.integrations.shopify.exceptions import MutationRejected
from support_agent.integrations.shopify.graphql.client import run_mutation, run_query
from support_agent.integrations.shopify.graphql.formats import (
    Node,
    build_global_id,
    build_tag,
    format_amount,
    get_legacy_id,
    parse_tag_key,
)
from support_agent.integrations.shopify.graphql.pagination import iter_updated_pages
from support_agent.integrations.shopify.mappers.payments import (
    REFUND_TAG,
    SHOPIFY_PROVIDER,
    ShopifyPayment,
    map_payments,
    map_refund,
)
from support_agent.integrations.shopify.selectors import find_order_link
from support_agent.integrations.shopify.services.returns import complete_return_if_due
from support_agent.shop.exceptions import UnknownPayment
from support_agent.shop.gateways import Charge, ProviderRefund
from support_agent.shop.models import Payment

REFUNDED_ORDERS_FILTER = "(financial_status:refunded OR financial_status:partially_refunded)"
NO_TRANSACTION_MESSAGE = "Shopify noted the refund, but shows no money moving. Check the order there before paying."
RETURN_ALREADY_REFUNDED_MESSAGE = (
    "The order was refunded in Shopify while this return was open, so settle only what remains."
)


class ShopifyPaymentGateway:
    @property
    def is_configured(self) -> bool:
        return is_shopify_configured()

    @property
    def accepts_payments(self) -> bool:
        return self.is_configured

    def fetch_charge(self, payment: Payment) -> Charge:
        _, shopify_payment = _fetch_order_and_payment(payment)
        return shopify_payment.charge

    def create_refund(self, payment: Payment, action: Action, step: Step) -> StepOutcome:
        key = step.get_idempotency_key(action.pk)
        try:
            order, shopify_payment = _fetch_order_and_payment(payment)
            if outcome := find_tagged_refund(order, REFUND_TAG, key):
                return outcome
            if action.origin == Origin.RETURN_REFUND and action.parent:
                # Staff can refund a return as they process it in Shopify's admin, before it is received here.
                if _has_external_refund_since(order, action.parent.created_at):
                    return StepOutcome(StepStatus.MANUAL, problem=RETURN_ALREADY_REFUNDED_MESSAGE)
                # Shopify's reports expect the return to be processed first, but a failure must not delay the refund.
                with suppress(ServiceUnavailable):
                    complete_return_if_due(action.parent)
            transaction = {
                "orderId": order["id"],
                "parentId": shopify_payment.transaction["id"],
                "kind": "REFUND",
                "gateway": shopify_payment.transaction["gateway"],
                "amount": format_amount(step.cents, action.currency),
            }
            return create_refund(order, REFUND_TAG, key, {"transactions": [transaction]})
        except MutationRejected as error:
            return StepOutcome(StepStatus.FAILED, problem=str(error))
        except (ServiceUnavailable, UnknownPayment) as error:
            return StepOutcome(StepStatus.SENT, problem=str(error) or "Shopify no longer shows this payment")

    def iter_refunds_since(self, since: datetime) -> Iterator[ProviderRefund]:
        for page in iter_updated_pages("OrdersPayments", since, REFUNDED_ORDERS_FILTER):
            payments = (payment for order in page for payment in map_payments(order))
            for payment in payments:
                if payment.provider == SHOPIFY_PROVIDER:
                    yield from (refund for refund, created_at in payment.refunds.items() if created_at >= since)


def find_tagged_refund(order: Node, tag_kind: str, key: str) -> StepOutcome | None:
    for refund in order["refunds"]:
        if parse_tag_key(refund["note"], tag_kind) == key:
            return _map_refund_outcome(refund, order)
    return None


def create_refund(order: Node, tag_kind: str, key: str, destination: Node) -> StepOutcome:
    """The input must be identical on every attempt, because `key` is also the idempotency key."""
    refund_input = {
        "orderId": order["id"],
        "currency": order["presentmentCurrencyCode"],
        "note": build_tag(tag_kind, key),
        "notify": False,
        "allowOverRefunding": False,
        **destination,
    }
    refund = run_mutation("CreateRefund", input=refund_input, key=key)["refund"]
    if not refund:
        return StepOutcome(StepStatus.SENT, problem="Shopify: no refund in the reply")
    return _map_refund_outcome(refund, order)


def _map_refund_outcome(refund: Node, order: Node) -> StepOutcome:
    if not (transactions := refund["transactions"]["nodes"]):
        return StepOutcome(StepStatus.MANUAL, problem=NO_TRANSACTION_MESSAGE, reply={"refund": get_legacy_id(refund)})
    return map_refund(transactions[0], order["presentmentCurrencyCode"], "").outcome


def _fetch_order_and_payment(payment: Payment) -> tuple[Node, ShopifyPayment]:
    link = find_order_link(payment.order_id)
    if link and (order := run_query("OrderPayments", id=build_global_id("Order", link.pk))["order"]):
        for shopify_payment in map_payments(order):
            if shopify_payment.reference == payment.reference:
                return order, shopify_payment
    raise UnknownPayment


def _has_external_refund_since(order: Node, since: datetime) -> bool:
    """External refunds have no tag. `since` is truncated because Shopify's timestamps are in whole seconds."""
    return any(
        not refund.tag and refund.status != StepStatus.FAILED and created_at >= since.replace(microsecond=0)
        for payment in map_payments(order)
        for refund, created_at in payment.refunds.items()
    )
