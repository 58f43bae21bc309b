"""Streaming CSV and JSON Lines exports. Each export is journaled before its first byte is sent."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import batched, chain
from typing import Any

from defusedcsv import csv
from django.http import StreamingHttpResponse

from approvals.journal.hashing import serialize_canonical
from approvals.journal.models import Entry
from approvals.journal.seals import SealingStopped, seal_chains
from approvals.journal.selectors.archive import iter_archive_records
from approvals.journal.selectors.search import EntryQuery, get_entry_page, iter_entries
from approvals.journal.services import record_entry
from support_agent.audit.filters import DateFilters, LogFilters, MoneyFilters
from support_agent.core.money import to_major_units
from support_agent.shop.selectors.movements import Movement, iter_movements
from support_agent.staff.models import User
from support_agent.ui.entry_descriptions import describe_entry

logger = logging.getLogger(__name__)

CSV_CONTENT_TYPE = "text/csv; charset=utf-8"
JSON_LINES_CONTENT_TYPE = "application/jsonl"
LINES_PER_CHUNK = 200
LOG_COLUMNS = ["entry", "at", "time_zone", "conversation", "seq", "kind", "actor", "customer", "order", "action"]
LOG_COLUMNS += ["tool", "outcome", "summary", "text", "erased", "data", "hash"]
MONEY_COLUMNS = ["at", "time_zone", "movement", "kind", "order", "payment", "reference", "amount", "amount_cents"]
MONEY_COLUMNS += ["currency", "approvers", "rules", "policy_version", "action", "confirmed_at", "succeeded_at"]


def export_journal_csv(filters: LogFilters, user: User) -> StreamingHttpResponse:
    rows = (_build_log_row(entry, filters) for entry in _start_entry_stream(filters.build_query()))
    lines = _iter_csv_lines(LOG_COLUMNS, rows)
    return _start_download("journal.csv", CSV_CONTENT_TYPE, lines, user, _serialize_filters(filters))


def export_journal_json_lines(filters: LogFilters, user: User) -> StreamingHttpResponse:
    """With no filter, this exports the whole journal with its seals, which `verify_export` can check."""
    query = filters.build_query()
    filter_values = _serialize_filters(filters)
    if query == EntryQuery():
        try:
            seal_chains()
        except SealingStopped as error:  # not fatal: an auditor needs the export to investigate the failure
            logger.error("%s", error)
        records = iter_archive_records()
    else:
        start_record = {"type": "start", "version": 1, "complete": False, "filters": filter_values}
        entry_records = (entry.to_record() for entry in _start_entry_stream(query))
        records = chain([start_record], entry_records, [{"type": "end"}])
    lines = (f"{serialize_canonical(record)}\n" for record in records)
    return _start_download("journal.jsonl", JSON_LINES_CONTENT_TYPE, lines, user, filter_values)


def export_money_csv(filters: MoneyFilters, user: User) -> StreamingHttpResponse:
    first_day, last_day = map(str, filters.days)
    rows = (_build_money_row(movement, filters) for movement in iter_movements(filters.period))
    lines = _iter_csv_lines(MONEY_COLUMNS, rows)
    filter_values = {"from": first_day, "to": last_day, "tz": filters.tz}
    return _start_download(f"money-{first_day}-to-{last_day}.csv", CSV_CONTENT_TYPE, lines, user, filter_values)


def _start_entry_stream(query: EntryQuery) -> Iterator[Entry]:
    """Reads the first page eagerly, so that `JournalBusy` is raised before the response starts."""
    return iter_entries(query, get_entry_page(query))


def _serialize_filters(filters: LogFilters) -> dict[str, Any]:
    """The result is journaled permanently, so a customer's email is replaced by their id."""
    filter_values = filters.model_dump(mode="json", by_alias=True, exclude_none=True)
    if filters.customer:
        filter_values["customer"] = filters.resolve_owner()
    return filter_values


def _start_download(
    filename: str, content_type: str, lines: Iterator[str], user: User, filter_values: dict[str, Any]
) -> StreamingHttpResponse:
    record_entry("export", actor=user.actor, data={"file": filename, "filters": filter_values})
    chunks = ("".join(batch).encode(errors="replace") for batch in batched(lines, LINES_PER_CHUNK, strict=False))
    headers = {"Content-Disposition": f'attachment; filename="{filename}"', "Cache-Control": "no-store"}
    return StreamingHttpResponse(chunks, content_type=content_type, headers=headers)


class _EchoBuffer:
    """A file-like object that makes `writerow` return the formatted line instead of storing it."""

    def write(self, line: str) -> str:
        return line


def _iter_csv_lines(columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    # Every non-numeric cell is quoted, so a spreadsheet that splits on semicolons finds no formula after one.
    writer = csv.writer(_EchoBuffer(), quoting=csv.QUOTE_NONNUMERIC)
    yield "\N{BYTE ORDER MARK}" + ",".join(columns) + "\r\n"  # Excel needs the BOM to detect UTF-8
    for row in rows:
        cells = (row[column] for column in columns)
        # Stripped, because a leading tab or line break would let a formula bypass `defusedcsv`'s escaping.
        yield writer.writerow([cell.lstrip() if isinstance(cell, str) else cell for cell in cells])


def _format_timestamp(timestamp: datetime | None, filters: DateFilters) -> str | None:
    return timestamp.astimezone(filters.zone).isoformat() if timestamp else None


def _build_log_row(entry: Entry, filters: DateFilters) -> dict[str, object]:
    description = describe_entry(entry)
    return {
        "entry": entry.pk,
        "at": _format_timestamp(entry.at, filters),
        "time_zone": filters.tz,
        "conversation": entry.conversation,
        "seq": entry.seq,
        "kind": entry.kind,
        "actor": entry.actor,
        "customer": entry.owner,
        "order": entry.subject,
        "action": entry.action,
        "tool": entry.tool,
        "outcome": entry.outcome,
        "summary": description.headline,
        "text": description.quote,
        "erased": "yes" if entry.is_erased else "",
        "data": json.dumps(entry.details, ensure_ascii=False),
        "hash": entry.hash.hex(),
    }


def _build_money_row(movement: Movement, filters: DateFilters) -> dict[str, object]:
    refund = movement.refund
    return {
        "at": _format_timestamp(movement.cursor.at, filters),
        "time_zone": filters.tz,
        "movement": "late_failure" if movement.cursor.is_reversal else "paid",
        "kind": refund.kind,
        "order": refund.order_id,
        "payment": refund.payment.reference if refund.payment else None,
        "reference": refund.reference,
        "amount": to_major_units(movement.cents, refund.currency),
        "amount_cents": movement.cents,
        "currency": refund.currency,
        "approvers": " ".join(movement.approvers),
        "rules": " ".join(movement.rules),
        "policy_version": movement.policy_version,
        "action": refund.action_id,
        "confirmed_at": _format_timestamp(refund.action.confirmed_at if refund.action else None, filters),
        "succeeded_at": _format_timestamp(refund.succeeded_at, filters),
    }
