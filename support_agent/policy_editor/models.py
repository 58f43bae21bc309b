from django.db import models

from approvals.jobs.leases import LeasedModel


class Recheck(LeasedModel):
    """The job that evaluates the rules again for every unsent action. There is one row for each policy version."""

    id = models.PositiveIntegerField(primary_key=True, help_text="The policy's version.")
