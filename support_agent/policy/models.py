from django.conf import settings
from django.db import models
from django.utils import timezone


class PolicyVersion(models.Model):
    """One saved policy. The table is append-only, and the highest `number` is the current policy."""

    number = models.PositiveIntegerField(primary_key=True)
    document = models.TextField()
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)


class Article(models.Model):
    """A text of the shop's policy for customers. The agent quotes nothing else as policy."""

    title = models.CharField(max_length=200, unique=True)
    body = models.TextField(max_length=20_000)
    revision = models.PositiveIntegerField(default=1, editable=False)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.title
