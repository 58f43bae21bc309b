"""Helpers for the raw SQL on a refund's hot path. Every statement must be valid on SQLite and on PostgreSQL.

Building a queryset costs several times as much as executing its SQL. Code outside the hot path uses the ORM.
"""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import datetime
from functools import cache
from typing import Any, cast
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.backends.base.base import BaseDatabaseWrapper

from approvals.db.prepared import get_prepared_cursor

type Field = models.Field[Any, Any]
INSERT_BATCH_SIZE = 500
MAX_PREPARED_PARAMETERS = 200
# Values of these types need no `get_db_prep_save`, except in a `JSONField`.
PASSTHROUGH_TYPES = (str, bytes, bool, type(None))


def execute_statement(statement: str, *params: Any) -> list[tuple[Any, ...]]:
    db = connections[DEFAULT_DB_ALIAS]
    return _execute_and_fetch(db, statement, [_adapt_parameter(db, param) for param in params])


def select_rows[M: models.Model](model: type[M], condition: str, *params: Any, lock: bool = False) -> list[M]:
    """`lock` has no effect on SQLite, where every transaction already holds the database's write lock."""
    lock_clause = " FOR NO KEY UPDATE" if lock and connections[DEFAULT_DB_ALIAS].vendor == "postgresql" else ""
    statement = f"SELECT {get_column_list(model)} FROM {model._meta.db_table} WHERE {condition}{lock_clause}"
    return fetch_rows(model, statement, *params)


def select_first_row[M: models.Model](model: type[M], condition: str, *params: Any, lock: bool = False) -> M | None:
    return next(iter(select_rows(model, condition, *params, lock=lock)), None)


def get_row[M: models.Model](model: type[M], pk: Any, *, lock: bool = False) -> M:
    if row := select_first_row(model, f"{model._meta.pk.column} = %s", pk, lock=lock):
        return row
    raise model.DoesNotExist  # type: ignore[attr-defined]


def fetch_rows[M: models.Model](model: type[M], statement: str, *params: Any) -> list[M]:
    """Executes `statement`, which must return the columns of `get_column_list(model)` in that order."""
    db = connections[DEFAULT_DB_ALIAS]
    instances = []
    for row in map(list, execute_statement(statement, *params)):
        for index, column, convert in _get_converters(model):
            row[index] = convert(row[index], column, db)
        instances.append(model.from_db(DEFAULT_DB_ALIAS, (), row))
    return instances


def insert_rows(rows: Sequence[models.Model]) -> None:
    """Like `bulk_create`, but it does not read back an automatic primary key."""
    db, meta = connections[DEFAULT_DB_ALIAS], rows[0]._meta
    fields = [field for field in _get_fields(type(rows[0])) if field is not meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    placeholders = f"({', '.join(['%s'] * len(fields))})"
    for start in range(0, len(rows), INSERT_BATCH_SIZE):
        batch = rows[start : start + INSERT_BATCH_SIZE]
        values = [_prepare_field_value(db, field, getattr(row, field.attname)) for row in batch for field in fields]
        statement = f"INSERT INTO {meta.db_table} ({columns}) VALUES {', '.join([placeholders] * len(batch))}"
        _execute_and_fetch(db, statement, values)
    for row in rows:
        row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS


def update_row(row: models.Model, changes: dict[str, Any], **expected: Any) -> bool:
    """Compare-and-set: if the stored row has the `expected` values, applies `changes` to it and to `row`.

    Returns False, and changes nothing, if it does not.
    """
    db, meta = connections[DEFAULT_DB_ALIAS], row._meta
    pairs = [*changes.items(), (meta.pk.name, row.pk), *expected.items()]
    fields = [cast(Field, meta.get_field(name)) for name, _ in pairs]
    clauses = [f'"{field.column}" = %s' for field in fields]
    assignments = ", ".join(clauses[: len(changes)])
    conditions = " AND ".join(clauses[len(changes) :])
    values = [_prepare_field_value(db, field, value) for field, (_, value) in zip(fields, pairs, strict=True)]
    if not _execute_and_fetch(db, f"UPDATE {meta.db_table} SET {assignments} WHERE {conditions} RETURNING 1", values):
        return False
    for name, value in changes.items():
        setattr(row, name, value)
    return True


@cache
def get_column_list(model: type[models.Model]) -> str:
    return ", ".join(f'"{field.column}"' for field in _get_fields(model))


def _execute_and_fetch(db: BaseDatabaseWrapper, statement: str, values: list[Any]) -> list[tuple[Any, ...]]:
    is_prepared = db.vendor == "postgresql" and len(values) <= MAX_PREPARED_PARAMETERS
    with nullcontext(get_prepared_cursor(db, statement)) if is_prepared else db.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchall() if "RETURNING" in statement or statement.lstrip().startswith("SELECT") else []


def _prepare_field_value(db: BaseDatabaseWrapper, field: Field, value: Any) -> Any:
    is_passthrough = type(value) in PASSTHROUGH_TYPES and not isinstance(field, models.JSONField)
    return value if is_passthrough else field.get_db_prep_save(value, db)


def _adapt_parameter(db: BaseDatabaseWrapper, value: Any) -> Any:
    if isinstance(value, datetime):
        return db.ops.adapt_datetimefield_value(value)
    return value.hex if isinstance(value, UUID) and not db.features.has_native_uuid_field else value


def _get_fields(model: type[models.Model]) -> Sequence[Field]:
    return model._meta.concrete_fields


@cache
def _get_converters(model: type[models.Model]) -> list[tuple[int, Any, Any]]:
    db = connections[DEFAULT_DB_ALIAS]
    converters = []
    for index, field in enumerate(_get_fields(model)):
        column = field.get_col(model._meta.db_table)
        functions = db.ops.get_db_converters(column) + column.get_db_converters(db)
        converters += [(index, column, function) for function in functions]
    return converters
