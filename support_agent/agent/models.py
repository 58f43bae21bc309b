import uuid
from collections.abc import Mapping
from typing import Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from approvals.jobs.leases import LeasedModel, build_due_index
from approvals.journal.models import Entry
from approvals.journal.services import record_entry
from support_agent.shop.models import Customer


class Prompt(models.Model):
    """A system prompt with its tool schemas, stored once under their hash."""

    digest = models.CharField(max_length=32, primary_key=True)
    system = models.TextField()
    tools = models.TextField(help_text="JSON as text, because the prompt cache depends on its exact order.")


class Conversation(LeasedModel):
    """Its messages are journal entries on the chain with this `id`. `due_at` is set while a turn is pending."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    customer = models.ForeignKey(Customer, models.PROTECT, related_name="conversations")
    is_guest = models.BooleanField(default=False)
    # Pinned at the first model call: thinking blocks are bound to the prompt, so a deploy must not change it.
    prompt = models.ForeignKey(Prompt, models.PROTECT, null=True, db_index=False)
    answered_seq = models.PositiveIntegerField(default=0, help_text="The last entry that a finished turn saw.")
    read_seq = models.PositiveIntegerField(default=0, help_text="The last entry that the customer had on screen.")
    customer_messages = models.PositiveIntegerField(default=0)
    taken_over_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+", db_index=False
    )
    awaits_answer = models.BooleanField(default=False, help_text="Staff have asked the customer a question.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [build_due_index("conversation_due")]

    @property
    def is_busy(self) -> bool:
        return self.due_at is not None

    def record_entry(self, kind: str, *, actor: str, **fields: Any) -> Entry:
        return record_entry(kind, actor=actor, chain=self.pk, owner=self.customer_id, **fields)

    def add_message(
        self, role: str, text: str, *, actor: str, data: Mapping[str, Any] | None = None, **labels: Any
    ) -> Entry:
        """Adds a message that the customer sees."""
        return self.record_entry(
            "message", actor=actor, data={"role": role, **(data or {})}, content={"text": text}, **labels
        )


class Photo(models.Model):
    """A customer's photo, re-encoded. It is stored in the database so that every host and erasure can reach it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    conversation = models.ForeignKey(Conversation, models.PROTECT, related_name="photos")
    jpeg = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now)
