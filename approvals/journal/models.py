import json
import uuid
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models import F, Func, Q
from django.utils import timezone

from approvals.jobs.leases import LeasedModel
from approvals.journal.hashing import ENTRY_FIELDS, SEAL_FIELDS, compute_content_digest, compute_entry_hash

# The chain for entries that belong to no conversation: policy changes, sign-ins, exports and provider updates.
GENERAL_CHAIN = uuid.UUID(int=0)
# Low-cardinality columns. One index on their concatenation serves every filter on them: see `selectors/facets.py`.
FACET_COLUMNS = ("kind", "outcome", "tool", "actor")
FACET_JOINER = " || '|' || "


def _format_timestamp(timestamp: datetime) -> str:
    return timestamp.astimezone(UTC).isoformat(timespec="microseconds")


class Chain(models.Model):
    """The head of one hash chain. Writers lock this row, which gives the chain's entries a total order."""

    key = models.UUIDField(primary_key=True)
    length = models.PositiveIntegerField()
    head = models.BinaryField()
    sealed_length = models.PositiveIntegerField(db_default=0)

    class Meta:
        indexes = [models.Index(fields=["key"], condition=Q(length__gt=F("sealed_length")), name="chain_unsealed")]


class Entry(models.Model):
    """One append-only journal event. It has no foreign keys, so that no deletion can cascade to it."""

    chain = models.UUIDField()
    seq = models.PositiveIntegerField()
    at = models.DateTimeField()
    kind = models.TextField()
    actor = models.TextField()
    owner = models.BigIntegerField(null=True, help_text="Whose content this is, for erasure.")
    subject = models.TextField(default="", help_text="What it concerns, such as an order number.")
    action = models.UUIDField(null=True)
    tool = models.TextField(default="")
    outcome = models.TextField(default="")
    # JSON stored as text, because the hash covers the exact bytes and JSONB would reorder the keys.
    data = models.TextField(help_text="What stays for good. Nothing personal goes here.")
    content = models.TextField(null=True, help_text="What can be erased.")  # noqa: DJ001
    salt = models.BinaryField(null=True)
    content_digest = models.BinaryField()
    hash = models.BinaryField()

    class Meta:
        verbose_name_plural = "entries"
        constraints = [models.UniqueConstraint(fields=["chain", "seq"], name="entry_place_in_chain")]
        indexes = [
            models.Index(fields=["at"], name="entry_by_time"),
            models.Index(fields=["owner", "at"], name="entry_by_owner"),
            models.Index(fields=["subject"], condition=Q(subject__gt=""), name="entry_by_subject"),
            models.Index(
                Func(*FACET_COLUMNS, arg_joiner=FACET_JOINER, template="(%(expressions)s)"),
                F("at"),
                name="entry_by_facet",
            ),
            models.Index(fields=["action"], condition=Q(action__isnull=False), name="entry_by_action"),
        ]

    @cached_property
    def details(self) -> dict[str, Any]:
        """`data` merged with `content`, unless that has been erased."""
        return {**json.loads(self.data), **json.loads(self.content or "{}")}

    @property
    def conversation(self) -> uuid.UUID | None:
        return None if self.chain == GENERAL_CHAIN else self.chain

    @property
    def is_erased(self) -> bool:
        return self.content is None and bool(self.content_digest)

    def compute_content_digest(self) -> bytes:
        return b"" if self.content is None else compute_content_digest(bytes(self.salt or b""), self.content)

    def compute_hash(self, previous_hash: bytes) -> bytes:
        return compute_entry_hash(self.to_record(), previous_hash.hex())

    def to_record(self) -> dict[str, Any]:
        return {
            "type": "entry",
            "id": self.pk,
            **{name: getattr(self, name) for name in ENTRY_FIELDS},
            "chain": str(self.chain),
            "at": _format_timestamp(self.at),
            "action": self.action and str(self.action),
            "content": self.content,
            "salt": self.salt.hex() if self.salt else None,
            "content_digest": self.content_digest.hex(),
            "hash": self.hash.hex(),
        }


class Seal(models.Model):
    """A signature over the digest of the previous seal and the heads of the chains that have grown since."""

    number = models.PositiveIntegerField(primary_key=True)
    at = models.DateTimeField(default=timezone.now)
    public_key = models.TextField()
    previous = models.TextField(help_text="The digest of the seal before.")
    heads = models.TextField(help_text="JSON as text: [chain, length, hash] for each chain.")
    covered = models.BigIntegerField(help_text="How many entries are sealed once this seal is made.")
    restart = models.TextField(default="", help_text="What had stopped the sealing, if an operator made it go on here.")
    signature = models.TextField()

    def to_record(self) -> dict[str, Any]:
        signed_fields = {name: getattr(self, name) for name in SEAL_FIELDS}
        return {"type": "seal", **signed_fields, "at": _format_timestamp(self.at), "signature": self.signature}


class Verification(LeasedModel):
    """A verification job requested from the integrity page. A worker runs it, because a large journal takes minutes."""

    actor = models.TextField()
    started_at = models.DateTimeField(default=timezone.now)
    running = models.BooleanField(default=True)
    percent = models.PositiveSmallIntegerField(default=0)
    report = models.JSONField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["running"], condition=Q(running=True), name="one_verification_at_a_time")
        ]
