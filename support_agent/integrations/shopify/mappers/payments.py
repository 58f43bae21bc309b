"""Maps an order's transactions to payments and refunds. Only a transaction's `status` shows that money moved."""

from dataclasses import dataclass, field, replace
from datetime import datetime

from approvals.models import Action
from approvals.steps import StepStatus
from support_agent.integrations.shopify.graphql.formats import (
    Node,
    get_legacy_id,
    parse_cents,
    parse_tag_key,
    parse_timestamp,
)
from support_agent.shop.gateways import Charge, ProviderRefund
from support_agent.shop.models import MANUAL_PROVIDER

SHOPIFY_PROVIDER = "shopify"
# Values of `kind` for `build_tag`.
REFUND_TAG = "refund"
CREDIT_TAG = "credit"
STEP_STATUSES = {"SUCCESS": StepStatus.SUCCEEDED, "FAILURE": StepStatus.FAILED, "ERROR": StepStatus.FAILED}


@dataclass
class ShopifyPayment:
    """A successful `SALE` or `CAPTURE` transaction. An `AUTHORIZATION` collects nothing, so it is not a payment."""

    transaction: Node
    cents: int
    currency: str
    disputed: bool
    # Each refund, with its creation time.
    refunds: dict[ProviderRefund, datetime] = field(default_factory=dict)

    @property
    def reference(self) -> str:
        return get_legacy_id(self.transaction)

    @property
    def provider(self) -> str:
        """Cash and bank transfers are manual: Shopify would record a refund of one and move no money."""
        return MANUAL_PROVIDER if self.transaction["manualPaymentGateway"] else SHOPIFY_PROVIDER

    @property
    def remaining_cents(self) -> int:
        return self.cents - sum(refund.cents for refund in self.refunds if refund.status != StepStatus.FAILED)

    @property
    def charge(self) -> Charge:
        return Charge(self.reference, self.cents, self.currency, self.disputed, list(self.refunds))

    def to_payment_data(self) -> Node:
        """Counts only succeeded refunds, because an upsert never lowers `Payment.told_outside_cents`."""
        refunded_cents = sum(refund.cents for refund in self.refunds if refund.status == StepStatus.SUCCEEDED)
        return {
            "provider": self.provider,
            "reference": self.reference,
            "amount_cents": self.cents,
            "refunded_cents": min(refunded_cents, self.cents),
        }


def map_payments(order: Node) -> list[ShopifyPayment]:
    currency = order["presentmentCurrencyCode"]
    is_disputed = any(dispute["status"] != "WON" for dispute in order["disputes"])
    transactions_by_id = {transaction["id"]: transaction for transaction in order["transactions"]}
    refund_notes = {}
    for refund in order["refunds"]:
        for transaction in refund["transactions"]["nodes"]:
            transactions_by_id[transaction["id"]] = transaction
            refund_notes[transaction["id"]] = refund["note"]

    payments: list[ShopifyPayment] = []
    for transaction in sorted(transactions_by_id.values(), key=lambda node: int(get_legacy_id(node))):
        kind, is_successful = transaction["kind"], transaction["status"] == "SUCCESS"
        note = refund_notes.get(transaction["id"])
        if kind in ("SALE", "CAPTURE") and is_successful:
            cents = parse_cents(transaction["amountSet"], currency)
            payments.append(ShopifyPayment(transaction, cents, currency, is_disputed))
        elif kind == "CHANGE" and is_successful and payments:
            parent = _find_parent_payment(transaction, payments) or payments[-1]
            parent.cents -= parse_cents(transaction["amountSet"], currency)
        elif kind == "REFUND" and payments and not _is_local_store_credit(note):
            _allocate_refund(map_refund(transaction, currency, parse_tag_key(note, REFUND_TAG)), transaction, payments)
    return [payment for payment in payments if payment.cents > 0]


def map_refund(transaction: Node, currency: str, tag: str) -> ProviderRefund:
    status = STEP_STATUSES.get(transaction["status"], StepStatus.PENDING)
    problem = (transaction["errorCode"] or "declined").lower() if status == StepStatus.FAILED else ""
    cents = parse_cents(transaction["amountSet"], currency)
    return ProviderRefund(get_legacy_id(transaction), cents, status, tag, problem)


def _allocate_refund(refund: ProviderRefund, transaction: Node, payments: list[ShopifyPayment]) -> None:
    """Adds `refund` to its parent payment.

    A refund to store credit has no parent but reduces the same balance, so it is split over `payments`, each up to its
    `remaining_cents`.
    """
    parent = _find_parent_payment(transaction, payments)
    candidates = [parent] if parent else payments
    unallocated_cents = refund.cents
    for payment in candidates:
        cents = unallocated_cents if payment is candidates[-1] else min(unallocated_cents, payment.remaining_cents)
        if cents > 0:
            part_id = refund.id if unallocated_cents == refund.cents else f"{refund.id}/{payment.reference}"
            part = replace(refund, id=part_id, cents=cents, payment_references=(payment.reference,))
            payment.refunds[part] = parse_timestamp(transaction["createdAt"])
            unallocated_cents -= cents


def _find_parent_payment(transaction: Node, payments: list[ShopifyPayment]) -> ShopifyPayment | None:
    parent_id = (transaction["parentTransaction"] or {}).get("id")
    return next((payment for payment in payments if payment.transaction["id"] == parent_id), None)


def _is_local_store_credit(note: str | None) -> bool:
    """The ledger already has such a refund as store credit, so it must not also count as an external refund."""
    key = parse_tag_key(note, CREDIT_TAG)
    return bool(key) and Action.objects.filter(pk=key.partition(":")[0]).exists()
