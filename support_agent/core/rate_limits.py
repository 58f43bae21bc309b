from datetime import timedelta

from approvals.db.counters import increment_counter

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


class RateLimitExceeded(Exception):
    """The message names the limit, and is shown to the client."""


def enforce_rate_limit(key: str, limit: int, period: timedelta, error_message: str) -> None:
    """Call inside a transaction, so that a rejected attempt rolls back its increments of the other counters."""
    if increment_counter(key, 1, period) > limit:
        raise RateLimitExceeded(error_message)
