"""Syncs a payment with its provider: the captured amount, disputes, our refunds and external refunds."""

import logging
from collections.abc import Collection
from typing import Any

from django.db import close_old_connections
from django.utils import timezone

from approvals.db import sql
from approvals.exceptions import ServiceUnavailable
from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import acquire_lease, compute_retry_time, release_lease
from approvals.journal.services import journal_transaction, record_entry
from approvals.models import Action
from approvals.services.outcomes import report_provider_outcome
from approvals.states import IN_PROGRESS_STATES
from approvals.steps import Step, StepStatus
from support_agent.shop.exceptions import UnknownPayment
from support_agent.shop.gateways import Charge, PaymentGateway, ProviderRefund, get_payment_gateway
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Payment
from support_agent.shop.selectors.orders import lock_order
from support_agent.shop.selectors.payments import filter_payments_by_reference, filter_stored_refunds
from support_agent.shop.services.orders import recheck_unsent_actions
from support_agent.shop.services.refunds import record_external_refunds

logger = logging.getLogger(__name__)

SYNC_PAYMENT_TASK = "support_agent.shop.tasks.sync_payment"


def request_payment_sync(provider: str, references: Collection[str]) -> None:
    """Marks the matching payments as due. Clearing `claim` guarantees a read that starts after this request."""
    for payment_id in filter_payments_by_reference(provider, references).values_list("pk", flat=True):
        Payment.objects.filter(pk=payment_id).update(due_at=timezone.now(), claim=None, attempts=0)
        enqueue_on_commit(SYNC_PAYMENT_TASK, payment_id)


def sync_payment_if_due(payment_id: int) -> None:
    with acquire_lease(Payment, payment_id) as payment:
        if payment is None:
            return
        try:
            if gateway := get_payment_gateway(payment.provider):
                sync_charge(gateway, payment)
        except UnknownPayment:
            logger.warning("payment %s was not found at its provider", payment.pk)
        except ServiceUnavailable:
            release_lease(payment, compute_retry_time(payment.attempts))
            return
        except Exception:
            release_lease(payment, compute_retry_time(payment.attempts))
            raise
        release_lease(payment, None)


def sync_charge(gateway: PaymentGateway, payment: Payment, currency: str = "") -> Charge:
    """If `currency` (the order's) is given, skips the transaction for an unchanged charge that has no refunds."""
    close_old_connections()  # returns the connection to the pool during the network call
    charge = gateway.fetch_charge(payment)
    is_alias = _is_alias(payment, charge)
    if charge.refunds or not currency or _compute_changes(payment, charge, currency, is_alias):
        _store_charge(payment, charge, is_alias)
    return charge


def apply_charge(payment: Payment, charge: Charge) -> None:
    """Like `sync_charge`, for a connector that has already fetched `charge` with its order."""
    _store_charge(payment, charge, _is_alias(payment, charge))


def _store_charge(payment_before_fetch: Payment, charge: Charge, is_alias: bool) -> None:
    with journal_transaction():
        ledger = Ledger.from_order(lock_order(payment_before_fetch.order_id))
        steps_by_key = _index_started_steps(ledger)
        external_refunds = []
        for refund in charge.refunds:
            if refund.tag in steps_by_key and _is_refund_of_step(refund, steps_by_key[refund.tag][1]):
                action, step = steps_by_key.pop(refund.tag)
                if refund.status.is_later_than(step.progress):
                    report_provider_outcome(action, step.index, refund.outcome)
            elif not is_alias:
                external_refunds.append(refund)
        payment = next(payment for payment in ledger.payments if payment.pk == payment_before_fetch.pk)
        # Write only the fields that differ from the row as it was before the fetch, so that a slow fetch cannot
        # overwrite the result of a newer one.
        fetched_changes = _compute_changes(payment_before_fetch, charge, ledger.order.currency, is_alias)
        if changes := _select_changed_values(payment, fetched_changes):
            sql.update_row(payment, changes)
        updated_refunds = record_external_refunds(ledger.order, payment, external_refunds) if external_refunds else []
        if updated_refunds or changes.keys() - {"charge_id"}:
            data = {"payment": payment.reference, "reply": charge.summary}
            record_entry("provider_call", actor="provider", subject=ledger.order.pk, outcome="changed", data=data)
            recheck_unsent_actions([ledger.order.pk])


def _index_started_steps(ledger: Ledger) -> dict[str, tuple[Action, Step]]:
    """Includes `WAITING` steps of in-progress actions, which can have a refund after a restore from a backup."""
    return {
        step.get_idempotency_key(action.pk): (action, step)
        for action in ledger.actions
        for step in action.steps
        if (step.progress != StepStatus.WAITING or action.state in IN_PROGRESS_STATES) and not step.by_hand
    }


def _is_refund_of_step(refund: ProviderRefund, step: Step) -> bool:
    """A refund that has the step's tag but fails this check is still recorded, as an external refund."""
    return step.reference == refund.id if step.reference else step.progress != StepStatus.FAILED


def _is_alias(payment: Payment, charge: Charge) -> bool:
    """Whether another `Payment` row represents `charge`.

    Of two references to one charge, the canonical row is the one with its refunds, or else the one with `charge.id`.
    """
    if charge.refunds and (payment_ids := set(filter_stored_refunds(charge.refunds).values_list("payment", flat=True))):
        return payment.pk not in payment_ids
    if charge.id in ("", payment.reference):
        return False
    return filter_payments_by_reference(payment.provider, [charge.id]).exclude(pk=payment.pk).exists()


def _compute_changes(payment: Payment, charge: Charge, currency: str, is_alias: bool) -> dict[str, Any]:
    captured_cents = charge.captured_cents if charge.currency == currency and not is_alias else 0
    # The id of a charge that captured nothing is not stored, because the payment may still succeed with another charge.
    charge_id = charge.id if captured_cents and charge.id != payment.reference else ""
    values = {
        "captured_cents": captured_cents if captured_cents < payment.amount_cents else None,
        "charge_id": charge_id,
        "disputed": charge.disputed,
    }
    return _select_changed_values(payment, values)


def _select_changed_values(payment: Payment, values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if getattr(payment, name) != value}
