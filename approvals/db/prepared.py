"""PostgreSQL prepared statements, used only by `approvals.db.sql`. ORM queries vary too much to reuse a plan."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import count
from typing import Any, Self

import psycopg
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from psycopg.types.datetime import TimestamptzLoader

MAX_CACHED_CURSORS = 100


class PreparedCursor(psycopg.RawCursor[Any]):
    """A cursor bound to one statement, so that psycopg reuses its adapters between executions."""

    def __init__(self, connection: psycopg.Connection[Any], statement: str) -> None:
        super().__init__(connection)
        parameter_numbers = count(1)
        self.numbered_statement = re.sub("%s", lambda _: f"${next(parameter_numbers)}", statement).encode()
        # psycopg's loader is compiled, unlike Django's.
        self.adapters.register_loader("timestamptz", TimestamptzLoader)

    def execute(self, query: Any, params: Any = None, **options: Any) -> Self:
        return super().execute(self.numbered_statement, params, **options)


def get_prepared_cursor(db: BaseDatabaseWrapper, statement: str) -> CursorWrapper:
    """Returns the cursor for `statement`. It is cached on the connection, so the caller must not close it."""
    db.ensure_connection()
    wrap_cursor: Callable[[Any], CursorWrapper] = db.make_debug_cursor if db.queries_logged else db.make_cursor
    if not hasattr(db.connection, "get_cached_cursor"):
        db.connection.get_cached_cursor = lru_cache(MAX_CACHED_CURSORS)(partial(PreparedCursor, db.connection))
    with db.wrap_database_errors:
        return wrap_cursor(db.connection.get_cached_cursor(statement))
