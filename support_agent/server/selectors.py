"""Queries behind the health checks and metrics. None uses the broker.

Each reads an index of open or recent rows, so its cost does not grow with the history.
"""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.db.models import Aggregate, Count, Max, Min, QuerySet, Sum
from django.utils import timezone

from approvals.jobs.leases import LeasedModel
from approvals.journal.models import Entry
from approvals.models import Action, FollowUp
from approvals.states import OPEN_STATES, State
from support_agent.agent.models import Conversation
from support_agent.celery import ACTIONS_QUEUE, TURNS_QUEUE
from support_agent.shop.models import Payment, Refund

QUEUE_MODELS: dict[str, list[type[LeasedModel]]] = {TURNS_QUEUE: [Conversation], ACTIONS_QUEUE: [Action, Payment]}


def count_due_jobs(queue: str) -> int:
    return sum(jobs.count() for jobs in _build_due_job_querysets(queue))


def get_queue_delay_seconds(queue: str) -> float:
    """Returns how long the oldest due job in `queue` has been unclaimed, or 0 if there is none."""
    now = timezone.now()
    oldest = min(jobs.aggregate(oldest=Min("due_at"))["oldest"] or now for jobs in _build_due_job_querysets(queue))
    return round(max(float((now - oldest).total_seconds()), 0), 1)


def count_open_actions_by_state() -> dict[str, int]:
    actions = Action.objects.filter(state__in=OPEN_STATES)
    return _build_zero_totals(OPEN_STATES) | _aggregate_by("state", actions, Count("*"))


def get_oldest_open_action_seconds_by_state(now: datetime) -> dict[str, float]:
    oldest_changes = _aggregate_by("state", Action.objects.filter(state__in=OPEN_STATES), Min("changed_at"))
    ages = {state: (now - changed_at).total_seconds() for state, changed_at in oldest_changes.items()}
    return _build_zero_totals(OPEN_STATES) | ages


def count_ended_actions_by_state(since: datetime) -> dict[str, int]:
    terminal_states = sorted(set(State) - OPEN_STATES)
    actions = Action.objects.filter(state__in=terminal_states, changed_at__gte=since)
    return _build_zero_totals(terminal_states) | _aggregate_by("state", actions, Count("*"))


def sum_paid_cents_by_currency(since: datetime, until: datetime) -> dict[str, int]:
    """Includes store credit. Excludes external refunds, which have no action."""
    refunds = Refund.objects.filter(succeeded_at__range=(since, until), failed_at=None, action__isnull=False)
    return _aggregate_by("currency", refunds, Sum("amount_cents"))


def count_open_follow_ups_by_kind() -> dict[str, int]:
    return _aggregate_by("kind", FollowUp.objects.filter(closed_at=None), Count("*"))


def get_latest_entry_id() -> int:
    return Entry.objects.aggregate(latest=Max("pk"))["latest"] or 0


def _build_due_job_querysets(queue: str) -> list[QuerySet[LeasedModel]]:
    return [model._default_manager.filter(due_at__lte=timezone.now()) for model in QUEUE_MODELS[queue]]


def _build_zero_totals(states: Iterable[str]) -> dict[str, int]:
    return dict.fromkeys(sorted(states), 0)


def _aggregate_by(column: str, rows: QuerySet[Any], aggregate: Aggregate) -> dict[str, Any]:
    return dict(rows.values_list(column).annotate(result=aggregate))
