"""These rows hold only references. Text and addresses are read at send time, so erasure need not touch them."""

from django.db import models
from django.utils import timezone

from approvals.jobs.leases import LeasedModel, build_due_index
from approvals.journal.checkpoints import JournalCheckpoint


class Channel(models.TextChoices):
    SLACK = "slack"
    STAFF = "staff"
    CUSTOMER = "customer"


class Kind(models.TextChoices):
    WAITING = "waiting"  # `Notice.about` is an action id
    EXPIRING = "expiring"  # `Notice.about` is an action id
    FOLLOW_UP = "follow_up"  # `Notice.about` is a follow-up id
    UNREAD = "unread"  # `Notice.about` is the `seq` of an entry in the conversation's chain


class Outbox(LeasedModel):
    """One recipient's queue. At `due_at`, its notifications are sent as one message."""

    channel = models.TextField(choices=Channel)
    recipient = models.TextField(help_text="The id of a user or of a conversation. Slack has none.")

    class Meta:
        indexes = [build_due_index("outbox_due")]
        constraints = [models.UniqueConstraint(fields=["channel", "recipient"], name="one_outbox_each")]


class Notice(models.Model):
    """A queued notification."""

    outbox = models.ForeignKey(Outbox, models.CASCADE, related_name="notices", db_index=False)
    kind = models.TextField(choices=Kind)
    about = models.TextField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["outbox", "id"], name="notice_by_outbox")]


class Reminder(models.Model):
    """Records that the expiry reminder for `action` has been queued."""

    action = models.UUIDField(primary_key=True)
    at = models.DateTimeField(default=timezone.now)


class Progress(JournalCheckpoint):
    """The journal checkpoint of `collect_notifications`. There is one row."""
