"""Queues notifications for new journal entries and expiring actions. No action's execution waits for this."""

import json
from collections import defaultdict
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from approvals.journal.models import Entry
from approvals.models import Action
from approvals.states import State
from support_agent.notifications.customer_updates import UNREAD_DELAY, is_customer_update
from support_agent.notifications.models import Channel, Kind, Notice, Outbox, Progress, Reminder
from support_agent.notifications.staff_digest import SILENT_FOLLOW_UP_KINDS, get_staff_recipients

# The first checkpoint starts this far in the past.
INITIAL_LOOKBACK = timedelta(minutes=10)
MAX_ENTRY_AGE = timedelta(hours=24)
# A reminder is queued when a quarter of the approval period remains, but at most this long before `expires_at`.
MAX_REMINDER_LEAD_TIME = timedelta(hours=24)
REMINDER_RETENTION = timedelta(days=10)  # longer than an expiry can be paused

type OutboxKey = tuple[Channel, str]  # `Outbox.channel` and `Outbox.recipient`
type StaffEvent = tuple[Kind, str]  # `Notice.kind` and `Notice.about`


def are_notifications_enabled() -> bool:
    return bool(settings.IS_MAIL_CONFIGURED or settings.SLACK_WEBHOOK_URL)


def collect_notifications() -> None:
    while True:
        checkpoint = _get_or_create_checkpoint()
        batch = checkpoint.read_batch()
        if not batch.entries:
            return
        cutoff = timezone.now() - MAX_ENTRY_AGE
        recent_entries = [entry for entry in batch.entries if entry.at > cutoff]
        staff_events = [event for entry in recent_entries if (event := _get_staff_event(entry))]
        notifications_by_outbox = _build_staff_notifications(staff_events)
        for entry in recent_entries:
            if settings.IS_MAIL_CONFIGURED and is_customer_update(entry):
                notification = Notice(kind=Kind.UNREAD, about=entry.seq, at=entry.at)
                notifications_by_outbox[Channel.CUSTOMER, str(entry.chain)].append(notification)
        with transaction.atomic():
            if not checkpoint.advance_past(batch):
                return
            _add_to_outboxes(notifications_by_outbox)


def queue_expiry_reminders() -> None:
    now = timezone.now()
    actions = Action.objects.filter(
        state=State.AWAITING_APPROVAL, paused_at=None, expires_at__range=(now, now + MAX_REMINDER_LEAD_TIME)
    ).exclude(pk__in=Reminder.objects.values("action"))
    for action_id, changed_at, expires_at in list(actions.values_list("pk", "changed_at", "expires_at")):
        if expires_at and expires_at - now <= (expires_at - changed_at) / 4:
            with transaction.atomic():
                _, created = Reminder.objects.get_or_create(action=action_id)
                if created:
                    _add_to_outboxes(_build_staff_notifications([(Kind.EXPIRING, str(action_id))]))


def delete_old_reminders() -> None:
    Reminder.objects.filter(at__lt=timezone.now() - REMINDER_RETENTION).delete()


def _get_or_create_checkpoint() -> Progress:
    cutoff = timezone.now() - INITIAL_LOOKBACK
    older_ids = Entry.objects.filter(at__lt=cutoff).order_by("-pk").values_list("pk", flat=True)
    defaults: dict[str, Any] = {"last_id": lambda: older_ids.first() or 0}
    return Progress.objects.get_or_create(pk=1, defaults=defaults)[0]


def _get_staff_event(entry: Any) -> StaffEvent | None:
    if (entry.kind, entry.outcome) == ("action", State.AWAITING_APPROVAL):
        return Kind.WAITING, str(entry.action)
    if (entry.kind, entry.outcome) == ("follow_up", "opened"):
        follow_up = json.loads(entry.data)
        if follow_up["kind"] not in SILENT_FOLLOW_UP_KINDS:
            return Kind.FOLLOW_UP, follow_up["reference"].removeprefix("H-")
    return None


def _build_staff_notifications(events: list[StaffEvent]) -> defaultdict[OutboxKey, list[Notice]]:
    notifications_by_outbox: defaultdict[OutboxKey, list[Notice]] = defaultdict(list)
    if events:
        outbox_keys = [(Channel.SLACK, "")] if settings.SLACK_WEBHOOK_URL else []
        if settings.IS_MAIL_CONFIGURED:
            outbox_keys += [(Channel.STAFF, str(user.pk)) for user in get_staff_recipients()]
        for outbox_key in outbox_keys:
            notifications_by_outbox[outbox_key] = [Notice(kind=kind, about=about) for kind, about in events]
    return notifications_by_outbox


def _add_to_outboxes(notifications_by_outbox: dict[OutboxKey, list[Notice]]) -> None:
    """Locks each outbox: a concurrent sender either sees the new rows or has deleted the outbox, which is recreated."""
    for (channel, recipient), notifications in sorted(notifications_by_outbox.items()):
        due_at = notifications[0].at + UNREAD_DELAY if channel == Channel.CUSTOMER else timezone.now()
        outbox, _ = Outbox.objects.select_for_update().get_or_create(
            channel=channel, recipient=recipient, defaults={"due_at": due_at}
        )
        for notification in notifications:
            notification.outbox = outbox
        Notice.objects.bulk_create(notifications)
