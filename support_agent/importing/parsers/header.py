"""Finds the header row and detects the file's layout from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice

from support_agent.importing.parsers import limits
from support_agent.importing.parsers.cells import Cell, format_cell, normalize_label
from support_agent.importing.parsers.exceptions import ExportError, build_cell_error, quote_value
from support_agent.importing.parsers.layouts import LAYOUTS, Layout

type NumberedRows = Iterator[tuple[int, Sequence[Cell]]]

# A row with fewer known columns is not reported as an incomplete header.
MIN_KNOWN_COLUMNS = 3


@dataclass(frozen=True)
class Header:
    layout: Layout
    cells: Sequence[Cell]
    column_indexes: dict[str, int]  # Keyed by the layout's spelling of each column that it reads.


def find_header(rows: NumberedRows) -> Header:
    scanned_rows = []
    for row_number, cells in islice(rows, limits.MAX_ROWS_ABOVE_HEADER + 1):
        if layout := detect_layout(cells):
            return Header(layout, cells, _map_column_indexes(layout, row_number, cells))
        scanned_rows.append((row_number, cells))
    raise _build_missing_header_error(scanned_rows)


def detect_layout(cells: Sequence[Cell]) -> Layout | None:
    headings = _normalize_headings(cells)
    return next((layout for layout in LAYOUTS if not layout.list_missing_columns(headings)), None)


def count_known_columns(cells: Sequence[Cell]) -> int:
    headings = _normalize_headings(cells)
    return max(layout.count_known_columns(headings) for layout in LAYOUTS)


def _normalize_headings(cells: Sequence[Cell]) -> set[str]:
    return {normalize_label(format_cell(cell)) for cell in cells}


def _build_missing_header_error(scanned_rows: list[tuple[int, Sequence[Cell]]]) -> ExportError:
    if not scanned_rows:
        return ExportError("The file is empty, or none of its sheets has a header of orders. Export it again.")
    row_number, cells = max(scanned_rows, key=lambda row: count_known_columns(row[1]))
    if count_known_columns(cells) < MIN_KNOWN_COLUMNS:
        return ExportError(
            f"None of the first {limits.MAX_ROWS_ABOVE_HEADER + 1} rows is the header of an order export. "
            "Use Shopify's or WooCommerce's export with its English column names, "
            "or the plain layout of docs/importing.md."
        )
    headings = _normalize_headings(cells)
    closest_layout = max(
        LAYOUTS, key=lambda layout: (layout.count_known_columns(headings), -len(layout.list_missing_columns(headings)))
    )
    missing_columns = ", ".join(map(quote_value, closest_layout.list_missing_columns(headings)))
    return ExportError(
        f"Row {row_number} looks like the header of the layout {quote_value(closest_layout.name)} but lacks "
        f"{missing_columns}. Add what is missing, or export every column."
    )


def _map_column_indexes(layout: Layout, row_number: int, cells: Sequence[Cell]) -> dict[str, int]:
    column_indexes: dict[str, int] = {}
    for index, heading in enumerate(map(format_cell, cells)):
        column = layout.columns_by_label.get(normalize_label(heading))
        if column in column_indexes:
            raise build_cell_error(row_number, heading, heading, "heads two columns. Rename or delete one of them.")
        if column:
            column_indexes[column] = index
    if layout.is_manually_edited:
        _check_spelling(layout, row_number, cells)
    return column_indexes


def _check_spelling(layout: Layout, row_number: int, cells: Sequence[Cell]) -> None:
    """A misspelled discount or refund column would otherwise be ignored, like any unknown column."""
    absent_labels = layout.columns_by_label.keys() - _normalize_headings(cells)
    for heading in map(format_cell, cells):
        label = normalize_label(heading)
        if label not in layout.columns_by_label and (matches := get_close_matches(label, absent_labels, cutoff=0.85)):
            suggestion = quote_value(layout.columns_by_label[matches[0]])
            problem = f"is close to {suggestion}. Rename it to that, or delete the column."
            raise build_cell_error(row_number, heading, heading, problem)
