"""All of the simulator's state, its clock included, in one SQLite database."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from payments_sim.protocol import ApiError

type Row = sqlite3.Row

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS charges (
    seq INTEGER PRIMARY KEY, id TEXT UNIQUE, payment_intent TEXT UNIQUE, created INTEGER,
    amount INTEGER, currency TEXT, amount_refunded INTEGER DEFAULT 0, disputed INTEGER DEFAULT 0
);
CREATE TABLE IF NOT EXISTS refunds (
    seq INTEGER PRIMARY KEY, id TEXT UNIQUE, charge TEXT, payment_intent TEXT, created INTEGER,
    amount INTEGER, currency TEXT, status TEXT, reason TEXT, metadata TEXT, next_status TEXT, next_at REAL
);
CREATE INDEX IF NOT EXISTS refunds_by_charge ON refunds (charge, created);
CREATE INDEX IF NOT EXISTS refunds_by_age ON refunds (created);
CREATE INDEX IF NOT EXISTS refunds_due ON refunds (next_at) WHERE next_at IS NOT NULL;
CREATE TABLE IF NOT EXISTS disputes (
    seq INTEGER PRIMARY KEY, id TEXT UNIQUE, charge TEXT, payment_intent TEXT, created INTEGER,
    amount INTEGER, currency TEXT, status TEXT
);
CREATE INDEX IF NOT EXISTS disputes_by_charge ON disputes (charge, created);
CREATE INDEX IF NOT EXISTS disputes_by_age ON disputes (created);
CREATE TABLE IF NOT EXISTS keys (key TEXT PRIMARY KEY, params TEXT, status INTEGER, body TEXT, created REAL);
CREATE TABLE IF NOT EXISTS faults (seq INTEGER PRIMARY KEY, charge TEXT, kind TEXT, seconds REAL);
CREATE INDEX IF NOT EXISTS faults_by_charge ON faults (charge);
CREATE TABLE IF NOT EXISTS requests (charge TEXT PRIMARY KEY, count INTEGER);
CREATE TABLE IF NOT EXISTS outbox (id TEXT PRIMARY KEY, body TEXT, attempts INTEGER DEFAULT 0, next_at REAL);
CREATE INDEX IF NOT EXISTS outbox_due ON outbox (next_at);
CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT);
"""


class StoppedError(ConnectionError):
    """The simulator was stopped while a request or the background loop was still running."""


class Store:
    """One connection, shared by all threads under a lock. Read and write only inside `open_transaction()`."""

    def __init__(self, path: Path | None) -> None:
        self._db = sqlite3.connect(path or ":memory:", check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        self._db.executescript(SCHEMA)
        self._lock = threading.Lock()
        self.closed = threading.Event()

    def close(self) -> None:
        with self._lock:
            self.closed.set()
            self._db.close()

    @contextmanager
    def open_transaction(self) -> Iterator[None]:
        with self._lock:
            if self.closed.is_set():
                raise StoppedError
            with self._db:
                yield

    def execute(self, sql: str, *values: object) -> list[Row]:
        return self._db.execute(sql, values).fetchall()

    def fetch_one(self, sql: str, *values: object) -> Row | None:
        return next(iter(self.execute(sql, *values)), None)

    def insert_row(self, table: str, **columns: object) -> Row:
        placeholders = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({placeholders}) RETURNING *"
        return self.execute(sql, *columns.values())[0]

    def get_object(self, object_type: str, object_id: str, param: str = "id") -> Row:
        """The row of a Stripe object. A payment intent shares the row of its only charge."""
        table, column = ("charges", "payment_intent") if object_type == "payment_intent" else (f"{object_type}s", "id")
        if row := self.fetch_one(f"SELECT * FROM {table} WHERE {column} = ?", object_id):
            return row
        status = 404 if param == "id" else 400
        raise ApiError(f"No such {object_type}: '{object_id}'", status, code="resource_missing", param=param)

    def get_setting(self, name: str) -> Any:
        row = self.fetch_one("SELECT value FROM settings WHERE name = ?", name)
        return json.loads(row["value"]) if row else None

    def set_setting(self, name: str, value: object) -> None:
        self.execute("REPLACE INTO settings VALUES (?, ?)", name, json.dumps(value))

    def get_time(self) -> float:
        """The simulated Unix time: real time plus every `advance_clock` so far."""
        return time.time() + self._get_clock_offset()

    def advance_clock(self, seconds: float) -> None:
        self.set_setting("clock_lead", self._get_clock_offset() + seconds)

    def _get_clock_offset(self) -> float:
        return self.get_setting("clock_lead") or 0.0
