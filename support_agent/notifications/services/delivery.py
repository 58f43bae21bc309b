"""Sends the notifications of due outboxes, one message per outbox."""

import logging
from datetime import datetime, timedelta

from django.conf import settings
from django.template.loader import render_to_string
from django.utils import timezone

from approvals.jobs.leases import (
    SWEEP_BATCH_SIZE,
    LeaseLost,
    acquire_lease,
    compute_retry_time,
    lock_leased_row,
    release_lease,
)
from approvals.journal.services import journal_transaction, record_entry
from support_agent.agent.models import Conversation
from support_agent.notifications.backends import DeliveryFailed, send_email, send_slack_message
from support_agent.notifications.customer_updates import UNREAD_DELAY, get_customer_email, list_unread_updates
from support_agent.notifications.models import Channel, Notice, Outbox
from support_agent.notifications.staff_digest import build_digest, build_public_url, get_staff_recipients
from support_agent.policy.selectors import get_current_policy

logger = logging.getLogger(__name__)

# Per recipient. Notifications that are queued within this interval are batched into the next message.
MIN_SEND_INTERVAL = timedelta(minutes=1)
MAX_DELIVERY_ATTEMPTS = 20  # about nine hours, since the retry delay doubles up to one hour
MAX_NOTIFICATIONS_PER_MESSAGE = 5_000


def send_due_notifications(*channels: Channel) -> None:
    due_outboxes = Outbox.objects.filter(channel__in=channels, due_at__lte=timezone.now())
    # "-channel" sorts staff first, so that a backlog of customer mail cannot delay an escalation.
    for pk in list(due_outboxes.order_by("-channel", "due_at").values_list("pk", flat=True)[:SWEEP_BATCH_SIZE]):
        with acquire_lease(Outbox, pk) as outbox:
            if outbox:
                _flush_outbox(outbox)


def _flush_outbox(outbox: Outbox) -> None:
    notifications = list(outbox.notices.order_by("pk")[:MAX_NOTIFICATIONS_PER_MESSAGE])
    try:
        if outbox.channel == Channel.CUSTOMER:
            _send_customer_updates(outbox, notifications)
        else:
            _send_staff_digest(outbox, notifications)
    except DeliveryFailed as error:
        _handle_failure(outbox, notifications, error)
    except LeaseLost:
        raise
    except Exception as error:  # one invalid notification must not block the other outboxes
        logger.exception("could not build the message for outbox %s", outbox.pk)
        _handle_failure(outbox, notifications, DeliveryFailed(type(error).__name__))


def _send_staff_digest(outbox: Outbox, notifications: list[Notice]) -> None:
    is_slack = outbox.channel == Channel.SLACK
    user = None if is_slack else get_staff_recipients().filter(pk=outbox.recipient).first()
    is_reachable = settings.SLACK_WEBHOOK_URL if is_slack else settings.IS_MAIL_CONFIGURED and user
    if not (is_reachable and (digest := build_digest(notifications))):
        _release_outbox(outbox, notifications, due_at=None)
        return
    if user:
        subject = digest.items[0].text if len(digest.items) == 1 else digest.headline
        send_email(user.email, subject, render_to_string("notifications/staff.txt", {"digest": digest}))
    else:
        send_slack_message(digest)
    _release_outbox(outbox, notifications, due_at=timezone.now() + MIN_SEND_INTERVAL)


def _send_customer_updates(outbox: Outbox, notifications: list[Notice]) -> None:
    conversation = Conversation.objects.select_related("customer").filter(pk=outbox.recipient).first()
    address = conversation and settings.IS_MAIL_CONFIGURED and get_customer_email(conversation)
    if not (conversation and address and (updates := list_unread_updates(conversation, notifications))):
        _release_outbox(outbox, notifications, due_at=None)
        return
    if (send_at := updates[0].entry.at + UNREAD_DELAY) > timezone.now():
        _release_outbox(outbox, [], due_at=send_at)
        return
    shop_name = get_current_policy().policy.shop_name
    chat_url = build_public_url(f"/chat/?conversation={conversation.pk}")
    context = {"updates": updates, "shop_name": shop_name, "chat_url": chat_url}
    subject = f"News on your support chat with {shop_name}" if shop_name else "News on your support chat"
    send_email(address, subject, render_to_string("notifications/customer.txt", context))
    with journal_transaction():
        _release_outbox(outbox, notifications, due_at=timezone.now() + MIN_SEND_INTERVAL)
        data = {"to": outbox.channel, "about": [update.entry.seq for update in updates]}
        conversation.record_entry("notice", actor="system", outcome="emailed", data=data)


def _handle_failure(outbox: Outbox, notifications: list[Notice], error: DeliveryFailed) -> None:
    logger.warning("a notification to channel %s was not delivered: %s", outbox.channel, error)
    if not error.is_final and outbox.attempts < MAX_DELIVERY_ATTEMPTS:
        release_lease(outbox, max(compute_retry_time(outbox.attempts), timezone.now() + error.retry_after))
        return
    with journal_transaction():
        _release_outbox(outbox, notifications, due_at=timezone.now() + MIN_SEND_INTERVAL)
        data = {"to": outbox.channel, "recipient": outbox.recipient, "problem": str(error)}
        record_entry("notice", actor="system", outcome="undelivered", data=data)


def _release_outbox(outbox: Outbox, processed: list[Notice], *, due_at: datetime | None) -> None:
    """Deletes `processed` and releases the lease. If `due_at` is None and the outbox is empty, deletes it too."""
    with journal_transaction():
        outbox = lock_leased_row(outbox)
        Notice.objects.filter(pk__in=[notification.pk for notification in processed]).delete()
        if due_at or outbox.notices.exists():
            release_lease(outbox, due_at or timezone.now(), attempts=0)
        else:
            outbox.delete()
