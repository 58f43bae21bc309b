"""`/healthz` reports whether the whole service works. `/healthz/PART` fails only if restarting that part could help."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

import redis
from django.conf import settings
from django.db import connection
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache

from support_agent.server.selectors import QUEUE_MODELS, get_queue_delay_seconds

PROBE_TIMEOUT_SECONDS = 2
MAX_QUEUE_DELAY_SECONDS = 120
STATUS_OK = "ok"
STATUS_DOWN = "down"
STATUS_TIMED_OUT = "no answer"
STATUS_EMBEDDED = "embedded"


@never_cache
def check_service_health(request: HttpRequest) -> JsonResponse:
    report = _build_report()
    is_healthy = _has_database_and_broker(report) and not any(_is_stalled(report, queue) for queue in QUEUE_MODELS)
    return _build_response(report, is_healthy=is_healthy)


@never_cache
def check_worker_health(request: HttpRequest, queue: str) -> JsonResponse:
    """Passes during a database or broker outage: the workers are not the cause, and they reconnect automatically."""
    report = _build_report()
    needs_restart = _has_database_and_broker(report) and _is_stalled(report, queue)
    return _build_response(report, is_healthy=not needs_restart)


@never_cache
def check_web_health(request: HttpRequest) -> JsonResponse:
    return _build_response({}, is_healthy=True)


def _build_report() -> dict[str, Any]:
    database_future = _database_probe.start()
    broker_future = _broker_probe.start()
    wait([database_future, broker_future], PROBE_TIMEOUT_SECONDS)
    database_status = _get_probe_status(database_future)
    return {
        "database": database_status,
        "broker": _get_probe_status(broker_future) if settings.REDIS_URL else STATUS_EMBEDDED,
        "oldest_due_seconds": database_future.result() if database_status == STATUS_OK else None,
    }


def _get_probe_status(future: Future[Any]) -> str:
    if not future.done():
        return STATUS_TIMED_OUT
    return STATUS_DOWN if future.exception() else STATUS_OK


def _has_database_and_broker(report: dict[str, Any]) -> bool:
    return report["database"] == STATUS_OK and report["broker"] in (STATUS_OK, STATUS_EMBEDDED)


def _is_stalled(report: dict[str, Any], queue: str) -> bool:
    return bool(report["oldest_due_seconds"][queue] > MAX_QUEUE_DELAY_SECONDS)


def _build_response(report: dict[str, Any], *, is_healthy: bool) -> JsonResponse:
    return JsonResponse({"healthy": is_healthy, **report}, status=200 if is_healthy else 503)


class _Probe:
    """Runs `check` on a background thread. Callers share the run in progress, so hung checks do not accumulate."""

    def __init__(self, check: Callable[[], object]) -> None:
        self.check = check
        self.lock = threading.Lock()
        self.future: Future[Any] | None = None

    def start(self) -> Future[Any]:
        with self.lock:
            if self.future is None or self.future.done():
                self.future = Future()
                # A daemon thread, unlike an executor's, lets the process exit while the check hangs.
                threading.Thread(target=self._run_check, args=[self.future], name="health", daemon=True).start()
            return self.future

    def _run_check(self, future: Future[Any]) -> None:
        try:
            future.set_result(self.check())
        except Exception as error:
            future.set_exception(error)


def _fetch_queue_delays() -> dict[str, float]:
    try:
        return {queue: get_queue_delay_seconds(queue) for queue in QUEUE_MODELS}
    finally:
        connection.close()


def _check_broker() -> None:
    """Writes a key, because a Redis that is out of memory or read-only can still answer PING."""
    if settings.REDIS_URL:
        with redis.from_url(settings.REDIS_URL, socket_timeout=1, socket_connect_timeout=1, retry=None) as client:
            client.set("support_agent.health", "", ex=60)


_database_probe = _Probe(_fetch_queue_delays)
_broker_probe = _Probe(_check_broker)
