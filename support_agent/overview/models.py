"""Aggregates derived from the journal and the shop's records. All of them can be rebuilt."""

from django.db import models

from approvals.journal.checkpoints import JournalCheckpoint


class Day(models.Model):
    """One row for each day, so that the page's cost depends on its period and not on the number of entries."""

    date = models.DateField(primary_key=True)
    totals = models.JSONField(help_text="By measure; see measures.py.")


class Counted(models.Model):
    """The `dedup_key` of a conversation, decision or refund: many entries may refer to it, but it counts once."""

    key = models.TextField(primary_key=True)


class Progress(JournalCheckpoint):
    """The aggregation's journal checkpoint. There is one row."""

    time_zone = models.TextField(help_text="The zone whose days were counted.")
