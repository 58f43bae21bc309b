"""The Celery app. Messages only trigger workers: pending jobs and their due times are in the database."""

import gc
import os
import ssl
from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import close_old_connections
from kombu import Queue

from approvals.jobs.schedule import BEAT_SCHEDULE

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "support_agent.settings")

TURNS_QUEUE = "turns"
ACTIONS_QUEUE = "actions"


def build_configuration() -> dict[str, Any]:
    # Without timeouts, publishing to a hung Redis blocks indefinitely. The sweep redelivers, so acks are not needed.
    redis_options = {"socket_timeout": 1, "socket_connect_timeout": 1, "max_retries": 0, "ack_emulation": False}
    memory_options = {"polling_interval": 0.01}
    # By default, kombu does not verify the server's certificate.
    tls_options = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if settings.REDIS_URL.lower().startswith("rediss:") else None
    return {
        "broker_url": settings.REDIS_URL or "memory://localhost",
        "broker_use_ssl": tls_options,
        "broker_transport_options": redis_options if settings.REDIS_URL else memory_options,
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "task_publish_retry": False,
        "task_ignore_result": True,
        # Two queues, so that a slow model never delays a refund.
        "task_queues": [Queue(name, routing_key=name) for name in (ACTIONS_QUEUE, TURNS_QUEUE)],
        "task_default_queue": ACTIONS_QUEUE,
        "task_routes": {"support_agent.agent.tasks.process_turn": {"queue": TURNS_QUEUE}},
        "worker_pool": "threads",
        "worker_enable_remote_control": False,
        # This cancels none of our tasks. It suppresses the warning that Celery emits when it is False.
        "worker_cancel_long_running_tasks_on_connection_loss": True,
        "beat_scheduler": "celery.beat:Scheduler",
        "beat_schedule": BEAT_SCHEDULE,
        # Otherwise Celery reconnects to the database around every task.
        "CELERY_DB_REUSE_MAX": 10**9,
    }


def create_app() -> Celery:
    celery_app = Celery("support_agent", set_as_current=False)
    celery_app.add_defaults(build_configuration)
    celery_app.autodiscover_tasks()
    return celery_app


app = create_app()
app.set_default()


@signals.celeryd_init.connect
def set_pool_size(conf: Any, options: dict[str, Any], **_: Any) -> None:
    """Celery defaults to one thread per core, but our tasks are I/O-bound. `--concurrency` overrides this."""
    is_actions_worker = options.get("queues") == [ACTIONS_QUEUE]
    conf.worker_concurrency = settings.ACTION_THREADS if is_actions_worker else settings.TURN_THREADS


@signals.worker_init.connect
def freeze_loaded_code(**_: Any) -> None:
    """Each full garbage collection would otherwise traverse all the loaded code, and stall every thread."""
    gc.freeze()


@signals.setup_logging.connect
def disable_celery_logging_setup(**_: Any) -> None:
    """If this signal has a receiver, Celery skips its own log handlers, which would print exception messages."""


@signals.task_postrun.connect
def release_database_connection(**_: Any) -> None:
    close_old_connections()
