import uuid

from django.db import models

from approvals.jobs.leases import LeasedModel


class EmailCode(LeasedModel):
    """One email verification. `due_at` is set until the code is mailed. The row is deleted once used or expired."""

    # Only the requesting browser knows `id`, so no other client can exhaust `tries`.
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.TextField()
    digest = models.TextField(default="", help_text="A keyed hash of the code. Empty until a worker has made one.")
    tries = models.PositiveSmallIntegerField(default=0)
    expires_at = models.DateTimeField()
