import uuid

from django.db import models


class Chat(models.Model):
    """What the page shows. The conversation itself is in LangGraph's checkpoints."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    customer = models.BigIntegerField()
    variant = models.TextField()
    busy = models.BooleanField(default=False)
    state = models.TextField(default="")
    reply = models.TextField(default="")


class Refund(models.Model):
    reference = models.TextField(unique=True)
    order = models.TextField()
    cents = models.BigIntegerField()
