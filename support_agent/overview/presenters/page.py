"""Assembles the overview page: the panels and tables of one period, and the links to the preset periods."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple
from urllib.parse import urlencode

from support_agent.overview.periods import Period, get_recent_range
from support_agent.overview.presenters.panels import (
    Panel,
    build_actions_panel,
    build_conversations_panel,
    build_decision_time_panel,
    build_model_cost_panel,
    build_money_panel,
    build_resolution_panel,
    build_tool_errors_panel,
    get_reason_label,
    group_refund_totals,
    list_top_tool_errors,
    sum_refunded_cents,
)
from support_agent.overview.selectors import list_daily_totals

PRESET_LABELS_BY_DAYS = {7: "7 days", 30: "30 days", 90: "90 days", 365: "12 months"}


class PresetLink(NamedTuple):
    label: str
    query_string: str
    is_selected: bool


@dataclass(frozen=True)
class Overview:
    period: Period
    summary_panels: list[Panel]
    money_panel: Panel
    currency: str
    refunds_by_currency: list[tuple[str, int]]
    refunds_by_reason: list[tuple[str, int]]
    tool_errors_panel: Panel
    top_tool_errors: list[tuple[str, ...]]
    model_cost_panel: Panel


def build_overview(*, start: date, end: date, currency: str) -> Overview:
    """Falls back to the first currency of `group_refund_totals` if the period has no refund in `currency`."""
    period = Period(start, end, list_daily_totals(start, end))
    refund_totals = group_refund_totals(period)
    if currency not in refund_totals:
        currency = next(iter(refund_totals), "")
    cents_by_reason = refund_totals.get(currency, {})
    return Overview(
        period=period,
        summary_panels=[
            build_conversations_panel(period),
            build_resolution_panel(period),
            build_actions_panel(period),
            build_decision_time_panel(period),
        ],
        money_panel=build_money_panel(period, currency, cents_by_reason),
        currency=currency,
        refunds_by_currency=[(code, sum_refunded_cents(totals)) for code, totals in refund_totals.items()],
        refunds_by_reason=[(get_reason_label(reason), cents) for reason, cents in cents_by_reason.items()],
        tool_errors_panel=build_tool_errors_panel(period),
        top_tool_errors=list_top_tool_errors(period),
        model_cost_panel=build_model_cost_panel(period),
    )


def build_preset_links(today: date, selected_range: dict[str, date]) -> list[PresetLink]:
    ranges = {label: get_recent_range(day_count, today) for day_count, label in PRESET_LABELS_BY_DAYS.items()}
    return [PresetLink(label, urlencode(dates), dates == selected_range) for label, dates in ranges.items()]
