"""Imports an export in two passes: validates the whole file, and then saves its orders in short transactions."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import IO

from django.db import connection, transaction
from pydantic import TypeAdapter, ValidationError

from approvals.journal.services import record_entry
from support_agent.core.schemas import format_validation_error
from support_agent.importing.parsers import Export, ExportedOrder, ExportError, ReadOptions, open_export
from support_agent.shop.exceptions import UpsertError
from support_agent.shop.models import MANUAL_PROVIDER
from support_agent.shop.schemas import OrderData
from support_agent.shop.services.orders import upsert_orders, validate_orders

BATCH_SIZE = 200
BATCH_ADAPTER = TypeAdapter(list[OrderData])
# SQLite does not queue for its write lock. Other writers poll it, so it must stay free for a while between batches.
SQLITE_PAUSE_SECONDS = 0.01
SUMMARY_NOTES = {
    "manual": "with no Stripe reference, so that a refund is a task for staff",
    "estimated": "with no delivery date, so that the fulfilment date stands in",
    "anonymous": "with no email, so that no customer can reach them in the chat",
}

# Called with (stage, completed_count, total_count). `total_count` is 0 while it is unknown.
type ProgressCallback = Callable[[str, int, int], None]


@dataclass
class ImportSummary:
    layout_name: str
    dry_run: bool
    counts: Counter[str] = field(default_factory=Counter)
    skipped_by_reason: Counter[str] = field(default_factory=Counter)

    @property
    def headline(self) -> str:
        counts = self.counts
        totals = f"{counts['created']:,} new, {counts['updated']:,} updated and {counts['unchanged']:,} unchanged"
        if self.dry_run:
            return f"Nothing was saved. The file ({self.layout_name}) is fine, and its orders would be: {totals}."
        return f"Imported the file ({self.layout_name}). Its orders: {totals}."

    @property
    def notes(self) -> list[str]:
        notes = [f"{self.counts[key]:,} {note}." for key, note in SUMMARY_NOTES.items() if self.counts[key]]
        return notes + [f"{count:,} left out: {reason}." for reason, count in sorted(self.skipped_by_reason.items())]


def import_file(
    file: Path | IO[bytes], options: ReadOptions, *, dry_run: bool, actor: str, on_progress: ProgressCallback
) -> ImportSummary:
    """Raises ExportError. The import is idempotent, so running it again completes an interrupted run."""
    on_progress("Reading", 0, 0)
    export = open_export(file, options)
    summary = ImportSummary(export.layout_name, dry_run)
    # An empty path opens a temporary database, which leaves no file behind even if the process is killed.
    with closing(sqlite3.connect("")) as staging_db:
        staging_db.execute("CREATE TABLE batches (orders BLOB)")
        staging_db.execute("CREATE TABLE charges (reference TEXT PRIMARY KEY, row_number INTEGER) WITHOUT ROWID")
        for batch in _iter_validated_batches(export, staging_db, on_progress):
            staging_db.execute("INSERT INTO batches VALUES (?)", [BATCH_ADAPTER.dump_json(batch, exclude_unset=True)])
            summary.counts.update(key for order in batch for key in _list_count_keys(order))
        summary.skipped_by_reason = export.skipped_by_reason

        saved_count = 0
        for (batch_json,) in staging_db.execute("SELECT orders FROM batches ORDER BY rowid"):
            on_progress("Comparing" if dry_run else "Saving", saved_count, summary.counts["orders"])
            batch = BATCH_ADAPTER.validate_json(batch_json)
            try:
                summary.counts.update(_save_batch(batch, dry_run))
            except UpsertError as error:
                raise ExportError(
                    f"{error} That came in while the file was being imported, after {saved_count:,} of its orders. "
                    "Correct the file and import it again."
                ) from error
            saved_count += len(batch)
    if not dry_run:
        upsert_counts = {key: summary.counts[key] for key in ("created", "updated", "unchanged")}
        record_entry("import", actor=actor, outcome="finished", data={"layout": summary.layout_name, **upsert_counts})
    return summary


def _iter_validated_batches(
    export: Export, staging_db: sqlite3.Connection, on_progress: ProgressCallback
) -> Iterator[list[OrderData]]:
    validated_row_count = 0
    for exported_orders in batched(export.iter_orders(), BATCH_SIZE, strict=False):
        batch = [_validate_order(exported, staging_db) for exported in exported_orders]
        try:
            validate_orders(batch)
        except UpsertError as error:
            index = [order.number for order in batch].index(error.number)
            raise ExportError(f"Row {exported_orders[index].row_number}: {error} Correct or remove it.") from error
        validated_row_count += sum(exported.row_count for exported in exported_orders)
        on_progress("Checking", validated_row_count, export.row_count)
        yield batch


def _validate_order(exported: ExportedOrder, staging_db: sqlite3.Connection) -> OrderData:
    try:
        order = OrderData.model_validate(exported.fields)
    except ValidationError as error:
        raise ExportError(
            f"Row {exported.row_number}: the order cannot be imported ({format_validation_error(error)})."
        ) from error
    for payment in order.payments:
        if payment.provider != MANUAL_PROVIDER:
            _register_unique_reference(payment.reference, exported.row_number, staging_db)
    return order


def _register_unique_reference(reference: str, row_number: int, staging_db: sqlite3.Connection) -> None:
    if not staging_db.execute("INSERT OR IGNORE INTO charges VALUES (?, ?)", [reference, row_number]).rowcount:
        [(first_row_number,)] = staging_db.execute("SELECT row_number FROM charges WHERE reference = ?", [reference])
        raise ExportError(
            f"Row {row_number}: payment {reference} is also on the order in row {first_row_number}. "
            "One charge can pay for one order only, so clear the reference on one of them."
        )


def _list_count_keys(order: OrderData) -> list[str]:
    """The keys of `ImportSummary.counts` that `order` increments."""
    conditions = {
        "orders": True,
        "manual": any(payment.provider == MANUAL_PROVIDER for payment in order.payments),
        "estimated": order.delivery_estimated,
        "anonymous": not order.customer.email,
    }
    return [key for key, is_met in conditions.items() if is_met]


def _save_batch(batch: list[OrderData], dry_run: bool) -> Counter[str]:
    """With `dry_run`, runs the same upsert and rolls it back, so that the counts are exact."""
    with transaction.atomic():
        counts = upsert_orders(batch, from_file=True)
        transaction.set_rollback(dry_run)
    if connection.vendor == "sqlite":
        time.sleep(SQLITE_PAUSE_SECONDS)
    return counts
