"""Formats durations compactly, for the rows of the queue."""

from datetime import datetime, timedelta

from django.utils import timezone

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


def format_time_left(deadline: datetime) -> str:
    remaining = deadline - timezone.now()
    return f"{_format_duration(remaining)} left" if remaining > timedelta() else "Overdue"


def format_age(timestamp: datetime) -> str:
    age = timezone.now() - timestamp
    return f"{_format_duration(age)} ago" if age >= MINUTE else "Just now"


def _format_duration(duration: timedelta) -> str:
    if duration < 2 * HOUR:
        return f"{max(duration // MINUTE, 1)} min"
    return f"{duration // HOUR} h" if duration < 3 * DAY else f"{duration // DAY} days"
