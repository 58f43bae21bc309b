"""Parses the date formats of exports and spreadsheets, and rejects an ambiguous day and month."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, time, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

from babel.dates import get_month_names

from support_agent.importing.parsers.cells import Cell, format_cell
from support_agent.importing.parsers.exceptions import InvalidValue

MONTH_NUMBERS = {
    name.lower()[:length]: number for number, name in get_month_names(locale="en").items() for length in (3, 4, 9)
}
ISO_DATE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?: ?[+-][\d:]{2,5}|Z)?)?|\d{8}(?:T\d{6}Z?)?")
LOCALIZED_DATE_PATTERN = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(?P<first>\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]{1,2}"
    r"(?P<middle>\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?[-/., ]{1,2}"
    r"(?P<last>\d{1,4})"
    r"(?:(?:,? |t| at )(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d)(?:[.,]\d+)?)?"
    r" ?(?:(?P<meridiem>[ap])\.?m\.?)? ?(?P<utc>z|utc|gmt)? ?(?P<offset>[+-]\d\d(?::?\d\d)?)?)?"
)
EXCEL_SERIAL_DATE_PATTERN = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")
EXCEL_EPOCH = datetime.fromisoformat("1899-12-30")
UNIX_TIMESTAMP_PATTERN = re.compile(r"\d{10}")
VALID_YEARS = range(1990, 2100)


class DateParser:
    """Without `date_order`, an ambiguous date takes its order from the file's dates, which `get_samples` yields."""

    def __init__(self, date_order: str | None, time_zone: str, get_samples: Callable[[], Iterable[str]]) -> None:
        self._date_order = date_order
        self._time_zone = ZoneInfo(time_zone)
        self._get_samples = get_samples

    def parse_cell(self, cell: Cell) -> datetime:
        try:
            parsed = self._parse_text(format_cell(cell))
        except ValueError, KeyError:
            parsed = None
        if parsed is None or parsed.year not in VALID_YEARS:
            hint = f" in the order {self._date_order}" if self._date_order else ""
            raise InvalidValue(f"is not a date{hint}. Write it like 2026-07-31 or 2026-07-31 14:05.")
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=self._time_zone)).astimezone(UTC)

    def _parse_text(self, text: str) -> datetime | None:
        if ISO_DATE_PATTERN.fullmatch(text):
            return datetime.fromisoformat(text)
        if EXCEL_SERIAL_DATE_PATTERN.fullmatch(text):
            return EXCEL_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
        if UNIX_TIMESTAMP_PATTERN.fullmatch(text):
            return datetime.fromtimestamp(int(text), UTC)
        if not (match := _match_localized_date(text)):
            return None
        year, month, day = self._resolve_year_month_day(match["first"], match["middle"], match["last"])
        if len(year) == 2:
            year = "20" + year
        midnight = datetime.fromisoformat(f"{year}-{MONTH_NUMBERS.get(month, month):0>2}-{day:0>2}")
        return datetime.combine(midnight, _parse_time(match))

    def _resolve_year_month_day(self, first: str, middle: str, last: str) -> tuple[str, str, str]:
        if first.isalpha():
            return last, first, middle
        if len(first) == 4:
            return first, middle, last
        if middle.isalpha() or int(first) == int(middle):
            return last, middle, first
        date_order = self._date_order or _infer_date_order(first, middle) or self._file_date_order
        return (last, middle, first) if date_order == "dmy" else (last, first, middle)

    @cached_property
    def _file_date_order(self) -> str:
        matches = filter(None, map(_match_localized_date, self._get_samples()))
        date_orders = {order for match in matches if (order := _infer_date_order(match["first"], match["middle"]))}
        if len(date_orders) == 1:
            return date_orders.pop()
        if date_orders:
            raise InvalidValue(
                "could be day first or month first, and the file has both kinds. Write its dates one way."
            )
        raise InvalidValue(
            "could be day first or month first, and no other date settles it. "
            "Say which with --date-order dmy or --date-order mdy."
        )


def _match_localized_date(text: str) -> re.Match[str] | None:
    return LOCALIZED_DATE_PATTERN.fullmatch(" ".join(text.lower().split()))


def _infer_date_order(first: str, middle: str) -> str | None:
    """Returns None unless exactly one of `first` and `middle` is over 12, and so must be the day."""
    if not (first + middle).isdecimal() or len(first) > 2 or (int(first) > 12) == (int(middle) > 12):
        return None
    return "dmy" if int(first) > 12 else "mdy"


def _parse_time(match: re.Match[str]) -> time:
    hour = int(match["hour"] or 0)
    if match["meridiem"] and hour <= 12:
        hour = hour % 12 + (12 if match["meridiem"] == "p" else 0)
    offset = match["offset"] or ("Z" if match["utc"] else "")
    return time.fromisoformat(f"{hour:02}:{match['minute'] or '00'}:{match['second'] or '00'}{offset}")
