from threading import Lock

from approvals.jobs.schedule import periodic_task, sweep_task
from support_agent.notifications.models import Channel
from support_agent.notifications.services.collection import (
    are_notifications_enabled,
    collect_notifications,
    delete_old_reminders,
    queue_expiry_reminders,
)
from support_agent.notifications.services.delivery import send_due_notifications

_mail_lock = Lock()
_slack_lock = Lock()


@sweep_task
def sweep_journal() -> None:
    if are_notifications_enabled():
        collect_notifications()


@periodic_task(60)
def sweep_expiring_actions() -> None:
    if are_notifications_enabled():
        queue_expiry_reminders()


@sweep_task
def send_mail() -> None:
    _send_unless_locked(_mail_lock, Channel.STAFF, Channel.CUSTOMER)


@sweep_task
def send_to_slack() -> None:
    _send_unless_locked(_slack_lock, Channel.SLACK)


@periodic_task(3600)
def clean_up_reminders() -> None:
    delete_old_reminders()


def _send_unless_locked(lock: Lock, *channels: Channel) -> None:
    """Refunds share this worker pool, so a hanging server may block only one thread, however many sweeps start."""
    if lock.acquire(blocking=False):
        try:
            send_due_notifications(*channels)
        finally:
            lock.release()
