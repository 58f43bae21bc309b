"""Transactional counters. An increment locks the row until commit, so concurrent writers never get a stale total."""

from datetime import timedelta

from django.utils import timezone

from approvals.db import sql
from approvals.models import Counter

INCREMENT_SQL = """
    INSERT INTO approvals_counter AS old (key, total, resets_at) VALUES (%s, %s, %s)
    ON CONFLICT (key) DO UPDATE SET
        total = excluded.total + CASE WHEN old.resets_at > %s THEN old.total ELSE 0 END,
        resets_at = CASE WHEN old.resets_at > %s THEN old.resets_at ELSE excluded.resets_at END
    RETURNING total"""


def increment_counter(key: str, amount: int, period: timedelta) -> int:
    """Returns the new total. The window of length `period` starts at the first increment."""
    now = timezone.now()
    [(total,)] = sql.execute_statement(INCREMENT_SQL, key, amount, now + period, now, now)
    return int(total)


def get_counter_total(key: str) -> int:
    statement = "SELECT total FROM approvals_counter WHERE key = %s AND resets_at > %s"
    rows = sql.execute_statement(statement, key, timezone.now())
    return int(rows[0][0]) if rows else 0


def delete_expired_counters() -> None:
    Counter.objects.filter(resets_at__lt=timezone.now()).delete()
