"""SVG chart geometry. Widths are percentages and heights are pixels, so text keeps its size on any screen."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from support_agent.overview.periods import Bucket, Period

PLOT_HEIGHT_PIXELS = 160
MAX_X_TICKS = 4
MAX_Y_STEPS = 5
MAX_BAR_WIDTH_PERCENT = 7


class Series(NamedTuple):
    name: str
    color: str
    get_value: Callable[[Bucket], float | None]


class Mark(NamedTuple):
    x: str
    y: str
    height: str
    color: str


class Column(NamedTuple):
    x: str
    label: str
    cells: list[str]
    tooltip: str


@dataclass(frozen=True)
class Chart:
    series: Sequence[Series]
    columns: list[Column]
    column_width: str
    bars: list[Mark]
    bar_width: str
    dots: list[Mark]
    segments: list[tuple[Mark, Mark]]
    grid_lines: list[tuple[str, str]]
    ticks: list[tuple[str, str]]


def build_chart(
    period: Period,
    all_series: Sequence[Series],
    format_value: Callable[[float], str],
    *,
    format_axis_value: Callable[[float], str] | None = None,
    line_maximum: float | None = None,
) -> Chart | None:
    """Builds stacked bars or, if `line_maximum` is set, a line with a gap at each `None`. Returns None without data."""
    rows = [[series.get_value(bucket) for series in all_series] for bucket in period.buckets]
    if not any(value is not None if line_maximum else value for row in rows for value in row):
        return None
    levels = _compute_axis_levels(line_maximum or max(sum(value or 0 for value in row) for row in rows))
    scale = PLOT_HEIGHT_PIXELS / levels[-1]
    column_width = 100 / len(rows)
    bar_width = min(column_width * 0.7, MAX_BAR_WIDTH_PERCENT)

    def format_y(value: float) -> str:
        return f"{PLOT_HEIGHT_PIXELS - value * scale:.1f}"

    def build_mark(x: float, top: float, value: float, color: str) -> Mark:
        return Mark(f"{x:.2f}%", format_y(top), f"{value * scale:.1f}", color)

    columns, bars, dots = [], [], {}
    for index, (bucket, row) in enumerate(zip(period.buckets, rows, strict=True)):
        center = (index + 0.5) * column_width
        top = 0.0
        cells, tooltip_lines = [], [bucket.label]
        for series, value in zip(all_series, row, strict=True):
            if line_maximum and value is not None:
                dots[index] = build_mark(center, value, 0, series.color)
            elif value:
                top += value
                bars.append(build_mark(center - bar_width / 2, top, value, series.color))
            cells.append("–" if value is None else format_value(value))
            if value:
                tooltip_lines.append(f"{series.name}: {cells[-1]}")
        columns.append(Column(f"{index * column_width:.2f}%", bucket.label, cells, "\n".join(tooltip_lines)))

    tick_step = math.ceil(len(rows) / MAX_X_TICKS)
    return Chart(
        series=all_series,
        columns=columns,
        column_width=f"{column_width:.2f}%",
        bars=bars,
        bar_width=f"{bar_width:.2f}%",
        dots=list(dots.values()),
        segments=[(dot, dots[index + 1]) for index, dot in dots.items() if index + 1 in dots],
        grid_lines=[(format_y(level), (format_axis_value or format_value)(level)) for level in levels],
        ticks=[
            (f"{(index + 0.5) * column_width:.2f}%", period.format_tick(period.buckets[index]))
            for index in range(tick_step // 2, len(rows), tick_step)
        ],
    )


def _compute_axis_levels(maximum: float) -> list[int]:
    """Returns round integers from 0 that reach `maximum` in at most `MAX_Y_STEPS` steps."""
    magnitude = int(10 ** max(math.floor(math.log10(maximum / MAX_Y_STEPS)), 0))
    step = next(magnitude * factor for factor in (1, 2, 5, 10) if magnitude * factor * MAX_Y_STEPS >= maximum)
    return [step * index for index in range(math.ceil(maximum / step) + 1)]
