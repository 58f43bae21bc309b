"""Sends an action's steps through their gateways, or marks them manual if there is none. Only workers call this."""

from typing import Any

from django.db import close_old_connections

from approvals.db import sql
from approvals.exceptions import ServiceUnavailable, StaleAction
from approvals.models import Action
from approvals.states import State
from approvals.steps import Step, StepOutcome, StepStatus
from support_agent.shop.exceptions import UnknownPayment
from support_agent.shop.gateways import get_payment_gateway, get_shop_gateway
from support_agent.shop.models import Payment
from support_agent.shop.selectors.payments import list_order_payments
from support_agent.shop.services.payments import sync_charge
from support_agent.shop.steps import SHOP_STEP, get_refund_terms

REFUNDED_EXTERNALLY_MESSAGE = "It was refunded elsewhere meanwhile, so settle only what remains."
UNKNOWN_OUTCOME_MESSAGE = "An earlier attempt may have gone through, so check that first."


def refresh_order(action: Action) -> list[dict[str, Any]]:
    """Syncs all of the order's payments, not only the one to refund, because a duplicate charge depends on them all."""
    if shop_gateway := get_shop_gateway():
        shop_gateway.refresh_order(action)
    if not any(step.cents for step in action.steps):
        return []
    replies = []
    for payment in list_order_payments(action.subject):
        if gateway := get_payment_gateway(payment.provider):
            try:
                replies.append(sync_charge(gateway, payment, action.currency).summary)
            except UnknownPayment as error:
                explanation = "The payment provider has no record of this payment."
                raise StaleAction(explanation, needs_escalation=True) from error
    return replies


def look_up_step(action: Action, step: Step) -> StepOutcome | None:
    if step.kind == SHOP_STEP:
        shop_gateway = get_shop_gateway()
        return shop_gateway.look_up_step(action, step) if shop_gateway else None
    payment = sql.get_row(Payment, get_refund_terms(step)["payment"])
    if (gateway := get_payment_gateway(payment.provider)) is None:
        return None
    try:
        charge = sync_charge(gateway, payment, action.currency)
    except UnknownPayment as error:
        raise ServiceUnavailable("the provider no longer knows this payment") from error
    if step_refunds := [refund for refund in charge.refunds if refund.tag == step.get_idempotency_key(action.pk)]:
        return step_refunds[0].outcome
    payment = sql.get_row(Payment, payment.pk)
    if step.progress != StepStatus.PENDING and payment.external_cents > get_refund_terms(step)["outside"]:
        warning = f" {UNKNOWN_OUTCOME_MESSAGE}" if step.progress == StepStatus.SENT else ""
        return StepOutcome(StepStatus.MANUAL, problem=REFUNDED_EXTERNALLY_MESSAGE + warning)
    return None


def send_step(action: Action, step: Step) -> StepOutcome:
    if step.kind == SHOP_STEP:
        shop_gateway = get_shop_gateway()
        close_old_connections()  # returns the connection to the pool during the network call
        return shop_gateway.send_step(action, step) if shop_gateway else _build_manual_outcome(action)
    payment = sql.get_row(Payment, get_refund_terms(step)["payment"])
    gateway = get_payment_gateway(payment.provider)
    close_old_connections()
    return gateway.create_refund(payment, action, step) if gateway else _build_manual_outcome(action)


def _build_manual_outcome(action: Action) -> StepOutcome:
    if action.state == State.UNKNOWN:  # the gateway was disabled while an earlier send's outcome was unknown
        return StepOutcome(StepStatus.MANUAL, problem=UNKNOWN_OUTCOME_MESSAGE)
    return StepOutcome(StepStatus.MANUAL)
