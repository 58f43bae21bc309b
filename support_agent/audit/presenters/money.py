"""Template context for the money report."""

from datetime import date, timedelta
from itertools import islice
from typing import Any, NamedTuple

from django.utils import timezone

from support_agent.audit.filters import MoneyFilters, encode_cursor
from support_agent.audit.selectors import list_reconciliation_runs, summarize_open_items
from support_agent.shop.models import Refund
from support_agent.shop.selectors.movements import Period, iter_movements, sum_movements

MOVEMENTS_PAGE_SIZE = 100
MAX_RECONCILIATION_RUNS = 10


class PeriodPreset(NamedTuple):
    label: str
    first_day: str
    last_day: str


class CurrencyTotal(NamedTuple):
    currency: str
    cents_by_kind: list[tuple[str, int]]
    total_cents: int


def build_money_report_context(filters: MoneyFilters) -> dict[str, Any]:
    period = filters.period
    first_day, last_day = filters.days
    movements = list(islice(iter_movements(period, filters.cursor), MOVEMENTS_PAGE_SIZE + 1))
    has_next_page = len(movements) > MOVEMENTS_PAGE_SIZE
    movements = movements[:MOVEMENTS_PAGE_SIZE]
    return {
        "first_day": first_day,
        "last_day": last_day,
        "presets": _build_period_presets(timezone.localdate(timezone=filters.zone)),
        "is_closed": period.before <= timezone.now(),
        "kind_labels": Refund.Kind.labels,
        "totals": _build_currency_totals(period),
        "movements": movements,
        "next_cursor": encode_cursor(movements[-1].cursor) if has_next_page else None,
        "open_summary": summarize_open_items(period.before),
        "last_run": next(iter(list_reconciliation_runs(period, 1)), None),
        "runs_with_differences": list_reconciliation_runs(period, MAX_RECONCILIATION_RUNS, outcome="differences"),
    }


def _build_period_presets(today: date) -> list[PeriodPreset]:
    last_month_end = today.replace(day=1) - timedelta(days=1)
    return [
        PeriodPreset("This month", str(today.replace(day=1)), str(today)),
        PeriodPreset("Last month", str(last_month_end.replace(day=1)), str(last_month_end)),
        PeriodPreset("Last 90 days", str(today - timedelta(days=89)), str(today)),
    ]


def _build_currency_totals(period: Period) -> list[CurrencyTotal]:
    return [
        CurrencyTotal(currency, [(label, cents[kind]) for kind, label in Refund.Kind.choices], cents.total())
        for currency, cents in sum_movements(period).items()
    ]
