from uuid import UUID

from celery import shared_task

from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import list_due_ids
from approvals.jobs.schedule import periodic_task, sweep_task
from support_agent.chat.models import EmailCode
from support_agent.chat.services.email_codes import SEND_CODE_TASK, delete_expired_codes, send_email_code


@shared_task
def send_code(email_code_id: str) -> None:
    send_email_code(UUID(email_code_id))


@sweep_task
def sweep_codes() -> None:
    for email_code_id in list_due_ids(EmailCode):
        enqueue_on_commit(SEND_CODE_TASK, email_code_id)


@periodic_task(60)
def clean_up_codes() -> None:
    delete_expired_codes()
