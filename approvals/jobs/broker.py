"""Best-effort publishing to the broker. A lost task only delays its job, because a sweep enqueues every due row."""

import logging
import time
from collections.abc import Callable
from typing import Any

from celery import current_app
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

logger = logging.getLogger(__name__)

BROKER_BACKOFF_SECONDS = 3
_paused_until = 0.0


def enqueue_on_commit(task_name: str, pk: Any) -> None:
    def send_task() -> None:
        current_app.send_task(task_name, [str(pk)], ignore_result=True)

    transaction.on_commit(lambda: publish_best_effort(send_task))


def publish_best_effort(publish: Callable[[], object]) -> None:
    """Calls `publish`, unless a call in this process failed within the last `BROKER_BACKOFF_SECONDS`.

    During an outage, a request therefore waits for one broker timeout instead of one for each message.
    """
    global _paused_until
    if time.monotonic() < _paused_until:
        return
    try:
        publish()
    except (OperationalError, RedisError, OSError) as error:
        _paused_until = time.monotonic() + BROKER_BACKOFF_SECONDS
        logger.warning("the broker is unavailable (%s); the sweep will enqueue due rows", type(error).__name__)
