"""Writes `Refund` rows and the refunded totals of payments and orders. Callers hold the order's lock."""

from datetime import datetime

from django.db.models import Sum
from django.utils import timezone

from approvals.db import sql
from approvals.models import Action
from approvals.steps import Step, StepStatus
from support_agent.shop.gateways import ProviderRefund, get_payment_gateway
from support_agent.shop.models import Order, Payment, Refund
from support_agent.shop.selectors.payments import find_step_refund
from support_agent.shop.steps import get_refund_terms


def record_refund(action: Action, step: Step) -> None:
    """Records the status of a refund step. A failure, however late, restores the payment's balance."""
    if step.progress not in (StepStatus.PENDING, StepStatus.SUCCEEDED, StepStatus.FAILED):
        return
    payment = sql.get_row(Payment, get_refund_terms(step)["payment"])
    is_failure = step.progress == StepStatus.FAILED
    if refund := find_step_refund(step.get_idempotency_key(action.pk)):
        sql.update_row(refund, _build_timestamps(step.progress))
        delta_cents = -step.cents if is_failure else 0
    elif is_failure or (step.by_hand and get_payment_gateway(payment.provider)):
        return  # nothing was paid, or staff paid it at the provider, where a sync finds it as an external refund
    else:
        _insert_refund(action, step, Refund.Kind.MANUAL if step.by_hand else Refund.Kind.CARD, payment)
        delta_cents = step.cents
    if delta_cents:
        sql.update_row(payment, {"ours_cents": payment.ours_cents + delta_cents})


def record_store_credit(order: Order, action: Action, step: Step) -> None:
    _insert_refund(action, step, Refund.Kind.CREDIT, None)
    sql.update_row(order, {"credited_cents": order.credited_cents + step.cents})


def record_external_refunds(order: Order, payment: Payment, refunds: list[ProviderRefund]) -> list[ProviderRefund]:
    """Upserts refunds that no step accounts for. Returns those that are new or whose status has advanced."""
    rows = order.refunds.filter(payment=payment, kind=Refund.Kind.EXTERNAL)
    stored_statuses = {row.reference: row.status for row in rows}
    updated_refunds = [
        refund
        for refund in refunds
        if refund.id not in stored_statuses or refund.status.is_later_than(stored_statuses[refund.id])
    ]
    for refund in updated_refunds:
        values = {"order": order, "payment": payment, "amount_cents": refund.cents, "currency": order.currency}
        defaults = values | _build_timestamps(refund.status)
        Refund.objects.update_or_create(kind=Refund.Kind.EXTERNAL, reference=refund.id, defaults=defaults)
    if updated_refunds:
        total_cents = rows.filter(failed_at=None).aggregate(total=Sum("amount_cents", default=0))["total"]
        sql.update_row(payment, {"seen_outside_cents": total_cents})
    return updated_refunds


def _insert_refund(action: Action, step: Step, kind: str, payment: Payment | None) -> None:
    refund = Refund(
        order_id=action.subject,
        payment=payment,
        action=action,
        tag=step.get_idempotency_key(action.pk),
        kind=kind,
        reference=step.reference,
        amount_cents=step.cents,
        currency=action.currency,
        **_build_timestamps(step.progress),
    )
    sql.insert_rows([refund])


def _build_timestamps(status: str) -> dict[str, datetime]:
    field = {StepStatus.SUCCEEDED: "succeeded_at", StepStatus.FAILED: "failed_at"}.get(StepStatus(status))
    return {field: timezone.now()} if field else {}
