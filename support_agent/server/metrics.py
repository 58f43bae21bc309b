"""Prometheus metrics. Each is read from the database, so every process reports the same values."""

from collections.abc import Iterator, Mapping
from datetime import timedelta

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from support_agent.server import selectors

METRIC_PREFIX = "support_agent_"


@never_cache
def export_metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return JsonResponse({"detail": "Set SUPPORT_AGENT_METRICS_TOKEN to turn metrics on."}, status=404)
    if not constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {settings.METRICS_TOKEN}"):
        error = {"detail": "Send the metrics token as a bearer token."}
        return JsonResponse(error, status=401, headers={"WWW-Authenticate": "Bearer"})
    return HttpResponse(generate_latest(DatabaseCollector()), content_type=CONTENT_TYPE_LATEST)


class DatabaseCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        now = timezone.now()
        hour_ago = now - timedelta(hours=1)

        due_counts = {queue: selectors.count_due_jobs(queue) for queue in selectors.QUEUE_MODELS}
        yield _build_gauge("due_work", "Work that is due and unclaimed.", "queue", due_counts)
        delays = {queue: selectors.get_queue_delay_seconds(queue) for queue in selectors.QUEUE_MODELS}
        yield _build_gauge("oldest_due_seconds", "How long the oldest of it has waited.", "queue", delays)

        open_counts = selectors.count_open_actions_by_state()
        yield _build_gauge("open_actions", "Actions that are not over.", "state", open_counts)
        ages = selectors.get_oldest_open_action_seconds_by_state(now)
        yield _build_gauge("oldest_open_action_seconds", "The longest that one has been in its state.", "state", ages)

        ended_counts = selectors.count_ended_actions_by_state(hour_ago)
        yield _build_gauge("actions_ended_last_hour", "Actions that ended in the last hour.", "state", ended_counts)
        amounts = selectors.sum_paid_cents_by_currency(hour_ago, now)
        yield _build_gauge("paid_last_hour_cents", "Our refunds and credit in the last hour.", "currency", amounts)

        follow_up_counts = selectors.count_open_follow_ups_by_kind()
        yield _build_gauge("open_follow_ups", "What needs a person.", "kind", follow_up_counts)
        help_text = "The number of the newest journal entry."
        yield CounterMetricFamily(f"{METRIC_PREFIX}journal_entries", help_text, selectors.get_latest_entry_id())


def _build_gauge(name: str, help_text: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(METRIC_PREFIX + name, help_text, labels=[label])
    for label_value, value in values.items():
        gauge.add_metric([str(label_value)], value)
    return gauge
