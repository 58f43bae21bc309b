from support_agent.importing.models import Upload

MAX_RECENT_UPLOADS = 10


def list_recent_uploads() -> list[Upload]:
    return list(Upload.objects.select_related("by").order_by("-pk")[:MAX_RECENT_UPLOADS])


def has_pending_upload() -> bool:
    """Whether a fully stored upload is queued or being imported."""
    return Upload.objects.filter(due_at__isnull=False).exists()
