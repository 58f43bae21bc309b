"""Groups daily totals into buckets of a day, a week or a month, depending on the period's length."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta

from support_agent.overview.measures import SEPARATOR

type DailyTotals = tuple[date, dict[str, int]]


@dataclass
class Bucket:
    """The totals, by measure name, from `start` to `end` inclusive."""

    start: date
    end: date
    totals: Counter[str] = field(default_factory=Counter)

    @property
    def label(self) -> str:
        if self.start == self.end:
            return f"{self.start:%a} {_format_day(self.start)}"
        return f"{_format_day(self.start)} – {_format_day(self.end)} {self.end.year}"

    def get_breakdown(self, measure: str) -> dict[str, int]:
        """Returns the non-zero totals of `measure`, keyed by the dimensions that follow it in their names."""
        prefix = measure + SEPARATOR
        totals = self.totals.items()
        return {name.removeprefix(prefix): total for name, total in totals if total and name.startswith(prefix)}


class Period(Bucket):
    def __init__(self, start: date, end: date, daily_totals: Iterable[DailyTotals]) -> None:
        super().__init__(start, end)
        day_count = (end - start).days + 1
        self.unit = "day" if day_count <= 31 else "week" if day_count <= 183 else "month"
        buckets: dict[date, Bucket] = {}
        for offset in range(day_count):
            day = start + timedelta(days=offset)
            buckets.setdefault(self._truncate_date(day), Bucket(day, day)).end = day
        for day, totals in daily_totals:
            buckets[self._truncate_date(day)].totals.update(totals)
        self.buckets = list(buckets.values())
        for bucket in self.buckets:
            self.totals.update(bucket.totals)

    def format_tick(self, bucket: Bucket) -> str:
        return f"{bucket.start:%b %Y}" if self.unit == "month" else _format_day(bucket.start)

    def _truncate_date(self, day: date) -> date:
        if self.unit == "month":
            return day.replace(day=1)
        return day - timedelta(days=day.weekday()) if self.unit == "week" else day


def get_recent_range(day_count: int, today: date) -> dict[str, date]:
    return {"start": today - timedelta(days=day_count - 1), "end": today}


def _format_day(day: date) -> str:
    return f"{day.day} {day:%b}"
