"""Decorators that add a task to Celery beat's schedule. Each app declares its periodic tasks in its `tasks.py`."""

from collections.abc import Callable
from typing import Any

from celery import shared_task
from celery.schedules import crontab
from django.conf import settings

MAX_SWEEP_INTERVAL_SECONDS = 5

BEAT_SCHEDULE: dict[str, dict[str, Any]] = {}


def periodic_task(schedule: float | crontab, **options: Any) -> Callable[[Callable[[], None]], Callable[[], None]]:
    def register(function: Callable[[], None]) -> Callable[[], None]:
        name = f"{function.__module__}.{function.__name__}"
        BEAT_SCHEDULE[name] = {"task": name, "schedule": schedule, "options": options}
        return shared_task(name=name)(function)

    return register


def sweep_task(function: Callable[[], None]) -> Callable[[], None]:
    """Schedules a task that enqueues due rows.

    Its messages expire. Otherwise each sweep that was queued during a worker outage would enqueue the same rows.
    """
    return periodic_task(min(settings.LEASE_SECONDS / 2, MAX_SWEEP_INTERVAL_SECONDS), expires=60)(function)
