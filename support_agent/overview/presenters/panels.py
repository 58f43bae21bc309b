"""Builds each panel's headline value and chart from a period's totals. docs/dashboard.md defines the values."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, cycle

from babel.numbers import format_compact_currency

from support_agent.core.money import format_money, to_major_units
from support_agent.overview import measures
from support_agent.overview.periods import Bucket, Period
from support_agent.overview.presenters.charts import Chart, Series, build_chart
from support_agent.tools.payouts import PAYOUT_REASONS
from support_agent.ui.labels import humanize_name

MAX_TOP_TOOL_ERRORS = 6
MINUTES_PER_DAY = 1440
# (label, color, exclusive lower bound, inclusive upper bound), in minutes.
DECISION_TIME_BANDS = [
    ("Within 15 min", "teal", 0, 15),
    ("Within 1 h", "blue", 15, 60),
    ("Within 4 h", "violet", 60, 240),
    ("Within a day", "amber", 240, MINUTES_PER_DAY),
    ("Longer", "red", MINUTES_PER_DAY, measures.DECISION_BOUNDS_MINUTES[-1]),
]
REASON_LABELS = PAYOUT_REASONS | {
    "return": "Returns",
    "cancellation": "Cancellations",
    "exchange": "Exchanges",
    "credit": "Store credit",
    "outside": "Made outside",
}
PALETTE = ["blue", "amber", "red", "grey", "teal", "violet", "pink", "green", "brown"]
REASON_COLORS = dict(zip(REASON_LABELS, cycle(PALETTE)))


@dataclass(frozen=True)
class Panel:
    name: str
    title: str
    value: str
    caption: str
    chart: Chart | None
    empty_text: str


def build_conversations_panel(period: Period) -> Panel:
    series = [
        Series("Without staff", "blue", _count_conversations_without_staff),
        Series("With staff", "amber", _build_total_getter(measures.CONVERSATIONS_WITH_STAFF)),
    ]
    value = _format_count(period.totals[measures.CONVERSATIONS])
    caption = f"{period.totals[measures.CONVERSATIONS_WITH_STAFF]:,} needed staff"
    chart = build_chart(period, series, _format_count)
    return Panel("chats", "Chats", value, caption, chart, "No chats in this period.")


def build_resolution_panel(period: Period) -> Panel:
    def compute_percent(bucket: Bucket) -> float | None:
        count = bucket.totals[measures.CONVERSATIONS]
        return 100 * _count_conversations_without_staff(bucket) / count if count else None

    series = [Series("Resolved without staff", "blue", compute_percent)]
    value = "–" if (percent := compute_percent(period)) is None else _format_percent(percent)
    caption = f"{_count_conversations_without_staff(period):,} of {period.totals[measures.CONVERSATIONS]:,} chats"
    chart = build_chart(period, series, _format_percent, line_maximum=100)
    return Panel("resolved", "Resolved without staff", value, caption, chart, "No chats in this period.")


def build_actions_panel(period: Period) -> Panel:
    series = [
        Series("Passed the rules", "blue", _build_total_getter(measures.AUTO_APPROVED_ACTIONS)),
        Series("Sent for review", "amber", _build_total_getter(measures.REVIEWED_ACTIONS)),
    ]
    reviewed_count = period.totals[measures.REVIEWED_ACTIONS]
    value = _format_count(period.totals[measures.AUTO_APPROVED_ACTIONS] + reviewed_count)
    caption = f"{reviewed_count:,} sent for review"
    chart = build_chart(period, series, _format_count)
    return Panel("requests", "Confirmed requests", value, caption, chart, "No requests in this period.")


def build_decision_time_panel(period: Period) -> Panel:
    def count_decisions(lower: int, upper: int, bucket: Bucket) -> int:
        return sum(count for minutes, count in _get_decision_histogram(bucket).items() if lower < minutes <= upper)

    series = [
        Series(label, color, partial(count_decisions, lower, upper))
        for label, color, lower, upper in DECISION_TIME_BANDS
    ]
    value, caption = "–", "0 decisions"
    if histogram := _get_decision_histogram(period):
        value = _format_decision_time(_compute_percentile(histogram, 50))
        p90 = _format_decision_time(_compute_percentile(histogram, 90))
        caption = f"for half of {sum(histogram.values()):,} decisions, {p90} for 9 in 10"
    chart = build_chart(period, series, _format_count)
    return Panel("decisions", "Time to decision", value, caption, chart, "Supervisors decided nothing in this period.")


def build_money_panel(period: Period, currency: str, cents_by_reason: dict[str, int]) -> Panel:
    def format_amount(cents: float) -> str:
        return format_money(round(cents), currency)

    def format_compact_amount(cents: float) -> str:
        amount = to_major_units(round(cents), currency)
        return format_compact_currency(amount, currency, locale="en_US", fraction_digits=2)

    series = [
        Series(
            name=get_reason_label(reason),
            color=REASON_COLORS.get(reason, "grey"),
            get_value=_build_total_getter(measures.REFUNDED_CENTS, currency, reason),
        )
        for reason in cents_by_reason
    ]
    value = format_amount(sum_refunded_cents(cents_by_reason)) if cents_by_reason else "–"
    caption = f"and {format_amount(cents_by_reason['credit'])} in store credit" if "credit" in cents_by_reason else ""
    chart = build_chart(period, series, format_amount, format_axis_value=format_compact_amount)
    return Panel("money", "Money refunded", value, caption, chart, "Nothing was refunded in this period.")


def build_tool_errors_panel(period: Period) -> Panel:
    def count_errors(bucket: Bucket) -> int:
        return sum(bucket.get_breakdown(measures.TOOL_ERRORS).values())

    value = _format_count(count_errors(period))
    caption = f"of {period.totals[measures.TOOL_CALLS]:,} tool calls, refusals by the rules included"
    chart = build_chart(period, [Series("Errors", "red", count_errors)], _format_count)
    return Panel("errors", "Tool errors", value, caption, chart, "No tool errors in this period.")


def build_model_cost_panel(period: Period) -> Panel:
    totals = period.totals
    cost_micros = totals[measures.COST_MICROS]
    caption = f"{totals[measures.MODEL_CALLS]:,} calls answered, {totals[measures.MODEL_ERRORS]:,} failed"
    if totals[measures.CONVERSATIONS] and cost_micros:
        caption = f"{_format_dollars(cost_micros / totals[measures.CONVERSATIONS])} a chat; {caption}"
    chart = build_chart(period, [Series("Cost", "violet", _build_total_getter(measures.COST_MICROS))], _format_dollars)
    empty_text = f"{caption}, at no cost." if totals[measures.MODEL_CALLS] else "No model cost in this period."
    return Panel("cost", "Model cost", _format_dollars(cost_micros), caption, chart, empty_text)


def group_refund_totals(period: Period) -> dict[str, dict[str, int]]:
    """Returns cents by currency and reason. The currency with the most reasons, usually the shop's own, is first."""
    totals: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for key, cents in sorted(period.get_breakdown(measures.REFUNDED_CENTS).items(), key=lambda item: -item[1]):
        currency, reason = key.split(measures.SEPARATOR)
        totals[currency][reason] = cents
    return dict(sorted(totals.items(), key=lambda item: (-len(item[1]), item[0])))


def sum_refunded_cents(cents_by_reason: dict[str, int]) -> int:
    return sum(cents_by_reason.values()) - cents_by_reason.get("credit", 0)


def get_reason_label(reason: str) -> str:
    return REASON_LABELS.get(reason) or humanize_name(reason)


def list_top_tool_errors(period: Period) -> list[tuple[str, ...]]:
    """Returns `(tool, error code, formatted count)` rows, most frequent first."""
    ranked = sorted(period.get_breakdown(measures.TOOL_ERRORS).items(), key=lambda item: (-item[1], item[0]))
    return [(*key.split(measures.SEPARATOR, 1), _format_count(count)) for key, count in ranked[:MAX_TOP_TOOL_ERRORS]]


def _build_total_getter(measure: str, *dimensions: str) -> Callable[[Bucket], int]:
    name = measures.build_measure_name(measure, *dimensions)
    return lambda bucket: bucket.totals[name]


def _count_conversations_without_staff(bucket: Bucket) -> int:
    return bucket.totals[measures.CONVERSATIONS] - bucket.totals[measures.CONVERSATIONS_WITH_STAFF]


def _get_decision_histogram(bucket: Bucket) -> dict[int, int]:
    """Returns the number of decisions by upper bound in minutes."""
    return {int(minutes): count for minutes, count in bucket.get_breakdown(measures.DECISIONS).items()}


def _compute_percentile(histogram: dict[int, int], percent: int) -> int:
    bounds = sorted(histogram)
    total = sum(histogram.values())
    cumulative_counts = accumulate(histogram[bound] for bound in bounds)
    return next(bound for bound, count in zip(bounds, cumulative_counts, strict=True) if count * 100 >= total * percent)


def _format_count(count: float) -> str:
    return f"{count:,.0f}"


def _format_percent(percent: float) -> str:
    return f"{percent:.0f}%"


def _format_dollars(micros: float) -> str:
    decimals = 4 if 0 < micros < 10_000 else 2
    return f"${micros / 1e6:,.{decimals}f}"


def _format_decision_time(minutes: int) -> str:
    if minutes == measures.DECISION_BOUNDS_MINUTES[-1]:
        return f"over {measures.DECISION_BOUNDS_MINUTES[-2] // MINUTES_PER_DAY} days"
    if minutes > MINUTES_PER_DAY:
        return f"≤ {minutes // MINUTES_PER_DAY} days"
    return f"≤ {minutes // 60} h" if minutes >= 60 else f"≤ {minutes} min"
