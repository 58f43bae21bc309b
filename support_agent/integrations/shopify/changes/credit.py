"""Issues store credit, as a refund to the customer's store credit account.

`storeCreditAccountCredit` takes neither an idempotency key nor a note, so its outcome could never be looked up after a
lost response. `refundCreate` takes both, and Shopify deducts the refund from the order's refundable amount.
"""

from approvals.models import Action
from approvals.steps import Step, StepOutcome, StepStatus
from support_agent.integrations.shopify.graphql.formats import Node, format_amount
from support_agent.integrations.shopify.mappers.payments import CREDIT_TAG
from support_agent.integrations.shopify.payment_gateway import create_refund, find_tagged_refund
from support_agent.integrations.shopify.services.orders import upsert_shopify_order
from support_agent.shop.models import Payment
from support_agent.shop.services.steps import REFUNDED_EXTERNALLY_MESSAGE, UNKNOWN_OUTCOME_MESSAGE
from support_agent.tools.payloads import get_order_preview


def look_up_step(order: Node, action: Action, step: Step) -> StepOutcome | None:
    return find_tagged_refund(order, CREDIT_TAG, step.get_idempotency_key(action.pk))


def send_step(order: Node, action: Action, step: Step) -> StepOutcome:
    upsert_shopify_order(order)
    payments = Payment.objects.filter(order=action.subject)
    if sum(payment.external_cents for payment in payments) > get_order_preview(action)["outside_cents"]:
        return StepOutcome(StepStatus.MANUAL, problem=f"{REFUNDED_EXTERNALLY_MESSAGE} {UNKNOWN_OUTCOME_MESSAGE}")
    credit = {"amount": {"amount": format_amount(step.cents, action.currency), "currencyCode": action.currency}}
    destination = {"transactions": [], "refundMethods": [{"storeCreditRefund": credit}]}
    return create_refund(order, CREDIT_TAG, step.get_idempotency_key(action.pk), destination)
