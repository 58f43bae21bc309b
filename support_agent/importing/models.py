from django.conf import settings
from django.db import models
from django.utils import timezone

from approvals.jobs.leases import LeasedModel, build_due_index


class Upload(LeasedModel):
    """One uploaded export. `due_at` is set once all of its chunks are stored."""

    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    name = models.TextField()
    options = models.JSONField()
    dry_run = models.BooleanField()
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    stage = models.TextField(default="Waiting for a worker")
    percent = models.PositiveSmallIntegerField(null=True)
    failed = models.BooleanField(default=False)
    outcome = models.TextField(default="")
    notes = models.JSONField(default=list)

    class Meta:
        indexes = [build_due_index("upload_due")]


class Piece(models.Model):
    """One chunk of an upload, kept in the database so that a worker on any host can read it, until the import ends."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="pieces")
    content = models.BinaryField()
