from celery import shared_task

from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import list_due_ids
from approvals.jobs.schedule import periodic_task, sweep_task
from approvals.journal.models import Verification
from approvals.journal.seals import seal_chains
from approvals.journal.verification.services import RUN_VERIFICATION_TASK, process_verification


@periodic_task(60)
def seal_journal() -> None:
    seal_chains()


@shared_task
def run_verification(pk: str) -> None:
    process_verification(int(pk))


@sweep_task
def sweep_verifications() -> None:
    for pk in list_due_ids(Verification):
        enqueue_on_commit(RUN_VERIFICATION_TASK, pk)
