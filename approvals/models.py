import uuid
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.jobs.leases import LeasedModel, build_due_index
from approvals.journal.services import record_entry
from approvals.payloads import StoredPreview, VerdictReport
from approvals.states import OPEN_STATES, State
from approvals.steps import Step


class Origin(models.TextChoices):
    MODEL = "model", "Proposed by the agent"
    STAFF = "staff", "Raised by staff"
    COUNTER_OFFER = "counter_offer", "A supervisor's counter-offer"
    RETURN_REFUND = "sequel", "Follows from a request that the customer confirmed"


class Action(LeasedModel):
    """A requested write. Only `approvals.services` changes its state, and only a worker executes it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    state = models.TextField(choices=State, default=State.AWAITING_CUSTOMER)
    # Opaque to `approvals`: the customer's id, the key of the affected record, and the journal chain for its entries.
    owner = models.BigIntegerField()
    subject = models.TextField()
    chain = models.UUIDField()

    # Covered by `digest`, except `category` and the progress that is later recorded in `plan`.
    tool = models.TextField()
    category = models.TextField(default="", help_text="The reason, from the tool's fixed list.")
    amount_cents = models.BigIntegerField()
    currency = models.CharField(max_length=3)
    arguments = models.JSONField()
    preview: models.JSONField[StoredPreview, StoredPreview] = models.JSONField()
    plan = models.JSONField(help_text="The steps, each with its progress.")
    digest = models.CharField(max_length=64)

    origin = models.TextField(choices=Origin, default=Origin.MODEL)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="children")
    raised_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    request_keys = models.JSONField(default=list, help_text="Hashes of the keys under which the model asked for it.")

    verdict: models.JSONField[VerdictReport, VerdictReport] = models.JSONField(
        help_text="The latest verdict of the rules, with its facts."
    )
    approvals_needed = models.PositiveSmallIntegerField(default=0)
    explanation = models.TextField(default="", help_text="Why it ended as it did. The customer reads this.")

    asked_at = models.DateTimeField(default=timezone.now, help_text="When the customer first asked.")
    created_at = models.DateTimeField(default=timezone.now)
    confirmed_at = models.DateTimeField(null=True)
    decided_at = models.DateTimeField(null=True, help_text="When supervisors settled it.")
    changed_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    paused_at = models.DateTimeField(null=True, help_text="Since when a question to the customer holds the expiry.")
    reopened_at = models.DateTimeField(null=True, help_text="When staff lifted its rejection.")

    class Meta:
        indexes = [
            build_due_index("action_due"),
            models.Index(fields=["subject"], name="action_by_subject"),
            models.Index(fields=["owner", "created_at"], name="action_by_owner"),
            models.Index(fields=["state", "changed_at", "confirmed_at"], name="action_by_state"),
        ]

    @property
    def steps(self) -> list[Step]:
        return [Step(**step) for step in self.plan]

    @property
    def is_open(self) -> bool:
        return self.state in OPEN_STATES

    @property
    def is_overdue(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    def record_entry(
        self,
        kind: str,
        *,
        actor: str,
        outcome: str = "",
        data: Mapping[str, Any] | None = None,
        content: Mapping[str, Any] | None = None,
    ) -> None:
        labels = {"owner": self.owner, "subject": self.subject, "action": self.id, "tool": self.tool}
        record_entry(kind, actor=actor, chain=self.chain, data=data, content=content, outcome=outcome, **labels)


class Vote(models.Model):
    """A supervisor's approval or rejection of an action, and therefore of its `digest`."""

    action = models.ForeignKey(Action, models.PROTECT, related_name="votes", db_index=False)
    voter = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="votes")
    approves = models.BooleanField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["action", "voter"], name="one_vote_each")]


class FollowUp(models.Model):
    """A task for staff. `summary` never contains text that a customer wrote."""

    kind = models.TextField()
    key = models.TextField(help_text="What it is about. One follow-up of a kind is open for each key.")
    summary = models.TextField()
    action = models.ForeignKey(Action, models.PROTECT, null=True, related_name="follow_ups")
    chain = models.UUIDField(null=True)
    opened_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key", "kind"], condition=Q(closed_at=None), name="one_open_follow_up")
        ]

    @property
    def reference(self) -> str:
        return f"H-{self.pk}"


class Counter(models.Model):
    """A fixed-window counter: the first increment at or after `resets_at` restarts `total` from zero."""

    key = models.TextField(primary_key=True)
    total = models.BigIntegerField()
    resets_at = models.DateTimeField()
