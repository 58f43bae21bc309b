from celery import shared_task

from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import list_due_ids
from approvals.jobs.schedule import periodic_task, sweep_task
from support_agent.importing.models import Upload
from support_agent.importing.services.uploads import IMPORT_UPLOAD_TASK, delete_old_uploads, process_upload


@shared_task
def import_upload(upload_id: str) -> None:
    process_upload(int(upload_id))


@sweep_task
def sweep_uploads() -> None:
    for upload_id in list_due_ids(Upload):
        enqueue_on_commit(IMPORT_UPLOAD_TASK, upload_id)


@periodic_task(300)
def clean_up_uploads() -> None:
    delete_old_uploads()
