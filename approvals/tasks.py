from uuid import UUID

from celery import shared_task

from approvals.db.counters import delete_expired_counters
from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import list_due_ids
from approvals.jobs.schedule import periodic_task, sweep_task
from approvals.models import Action
from approvals.services.execution import process_action
from approvals.services.transitions import ADVANCE_ACTION_TASK


@shared_task
def advance_action(action_id: str) -> None:
    process_action(UUID(action_id))


@sweep_task
def sweep_actions() -> None:
    for pk in list_due_ids(Action):
        enqueue_on_commit(ADVANCE_ACTION_TASK, pk)


@periodic_task(3600)
def clean_up_counters() -> None:
    delete_expired_counters()
