"""An upload's lifecycle: stored in chunks, imported by the worker that acquires its lease, and deleted."""

import time
from dataclasses import asdict
from datetime import timedelta
from tempfile import TemporaryFile
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.utils import timezone

from approvals.db import sql
from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import LeaseLost, acquire_lease, release_lease
from support_agent.importing.models import Piece, Upload
from support_agent.importing.parsers import ExportError, ReadOptions
from support_agent.importing.services.imports import ImportSummary, import_file
from support_agent.staff.models import User

IMPORT_UPLOAD_TASK = "support_agent.importing.tasks.import_upload"
CHUNK_BYTES = 1024 * 1024
MAX_IMPORT_ATTEMPTS = 3
PROGRESS_INTERVAL_SECONDS = 1
INCOMPLETE_UPLOAD_TIMEOUT = timedelta(minutes=10)
# An error in `Upload.outcome` can quote a cell, so the row is deleted too, and not only the file.
RETENTION_PERIOD = timedelta(days=1)
ATTEMPTS_EXHAUSTED_MESSAGE = (
    f"The import was cut short {MAX_IMPORT_ATTEMPTS} times, so some orders may be missing. "
    "It is safe to upload the file again, or a shorter period of it."
)


def store_upload(file: UploadedFile[bytes], options: ReadOptions, *, dry_run: bool, user: User) -> Upload:
    """Commits each chunk in its own transaction, so that a large file does not block other writers."""
    upload = Upload.objects.create(by=user, name=file.name or "", options=asdict(options), dry_run=dry_run)
    while chunk := file.read(CHUNK_BYTES):
        Piece.objects.create(upload=upload, content=chunk)
    sql.update_row(upload, {"due_at": timezone.now()})
    enqueue_on_commit(IMPORT_UPLOAD_TASK, upload.pk)
    return upload


def process_upload(upload_id: int) -> None:
    """If this worker crashes or raises an unexpected error, its lease expires and another restarts the import."""
    with acquire_lease(Upload, upload_id) as upload:
        if upload is None:
            return
        if upload.attempts > MAX_IMPORT_ATTEMPTS:
            _finish_upload(upload, failed=True, outcome=ATTEMPTS_EXHAUSTED_MESSAGE)
            return
        try:
            summary = _run_import(upload)
        except ExportError as error:
            _finish_upload(upload, failed=True, outcome=str(error))
        else:
            _finish_upload(upload, outcome=summary.headline, notes=summary.notes)


def delete_old_uploads() -> None:
    """Also deletes the chunks left by a crash during `store_upload` or `_finish_upload`."""
    now = timezone.now()
    incomplete = Upload.objects.filter(due_at=None, finished_at=None, created_at__lt=now - INCOMPLETE_UPLOAD_TIMEOUT)
    incomplete.update(finished_at=now, failed=True, outcome="The file did not arrive whole. Upload it again.")
    _delete_chunks(upload__finished_at__isnull=False)
    Upload.objects.filter(finished_at__lt=now - RETENTION_PERIOD).delete()


def _run_import(upload: Upload) -> ImportSummary:
    progress_saved_at = 0.0

    def save_progress(stage: str, completed_count: int, total_count: int) -> None:
        nonlocal progress_saved_at
        if stage != upload.stage or time.monotonic() - progress_saved_at > PROGRESS_INTERVAL_SECONDS:
            progress_saved_at = time.monotonic()
            updates = {"stage": stage, "percent": 100 * completed_count // total_count if total_count else None}
            if not sql.update_row(upload, updates, claim=upload.claim):
                raise LeaseLost

    # A TemporaryFile has no directory entry, so a killed worker leaves nothing on its disk.
    with TemporaryFile() as file:
        for pk in upload.pieces.order_by("pk").values_list("pk", flat=True):
            file.write(Piece.objects.get(pk=pk).content)
        options = ReadOptions(**upload.options)
        return import_file(file, options, dry_run=upload.dry_run, actor=upload.by.actor, on_progress=save_progress)


def _finish_upload(upload: Upload, **updates: Any) -> None:
    if release_lease(upload, None, finished_at=timezone.now(), **updates):
        _delete_chunks(upload=upload)


def _delete_chunks(**filters: Any) -> None:
    for pk in Piece.objects.filter(**filters).values_list("pk", flat=True):
        Piece.objects.filter(pk=pk).delete()
