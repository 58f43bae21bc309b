from celery import shared_task

from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import list_due_ids
from approvals.jobs.schedule import periodic_task, sweep_task
from support_agent.shop.models import Payment
from support_agent.shop.services.payments import SYNC_PAYMENT_TASK, sync_payment_if_due
from support_agent.shop.services.reconciliation import reconcile_if_due


@shared_task
def sync_payment(payment_id: str) -> None:
    sync_payment_if_due(int(payment_id))


@sweep_task
def sweep_payments() -> None:
    for payment_id in list_due_ids(Payment):
        enqueue_on_commit(SYNC_PAYMENT_TASK, payment_id)


@periodic_task(300)
def reconcile_daily() -> None:
    reconcile_if_due()
