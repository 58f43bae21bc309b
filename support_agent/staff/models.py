from django.contrib.auth.models import AbstractUser
from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    SUPERVISOR = "supervisor"
    AUDITOR = "auditor"
    ADMIN = "admin"
    SHOP = "shop"


# An admin can create supervisors, so excluding admins from approval would add no protection.
APPROVER_ROLES = frozenset({Role.SUPERVISOR, Role.ADMIN})
READER_ROLES = APPROVER_ROLES | {Role.AUDITOR}
EXPORTER_ROLES = frozenset({Role.AUDITOR, Role.ADMIN})


class User(AbstractUser):
    """A member of staff, or the shop's own system. Deactivated, never deleted, because votes reference it."""

    role = models.TextField(choices=Role, blank=True)

    class Meta:
        verbose_name = "member of staff"
        verbose_name_plural = "staff"

    def clean(self) -> None:
        super().clean()
        self.email = self.email.lower()
        # Sign-in matches `username` case-insensitively.
        if User.objects.filter(username__iexact=self.username).exclude(pk=self.pk).exists():
            raise ValidationError(f"The name {self.username} is taken.")

    @property
    def actor(self) -> str:
        return f"{'shop' if self.role == Role.SHOP else 'staff'}:{self.username}"

    @property
    def can_approve(self) -> bool:
        return self.is_active and self.role in APPROVER_ROLES


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    hint = models.TextField(editable=False, help_text="The token's first characters, to tell it from others.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    revoked_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = "API token"

    def __str__(self) -> str:
        return f"{self.hint}…"


class KeyMark(models.Model):
    """A single row with a fingerprint of `SECRET_KEY`, so that a host can detect that its key differs."""

    fingerprint = models.TextField()
