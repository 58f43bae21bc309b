"""The data rows below the header, grouped by order number."""

import marshal
import re
import sqlite3
import weakref
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

from support_agent.importing.parsers import limits
from support_agent.importing.parsers.cells import SPREADSHEET_ERRORS, Cell, clean_cell, format_cell, strip_zero_fraction
from support_agent.importing.parsers.exceptions import ExportError, build_cell_error
from support_agent.importing.parsers.header import NumberedRows, find_header

type Cells = dict[str, Cell]

TOTAL_LABEL_PATTERN = re.compile(r"(grand |sub)?(totals?|sum)\W*", re.IGNORECASE)
# Text with a space and at most three delimiters, which is too few for an order's whole row pasted into one cell.
COMMENT_PATTERN = re.compile(r"(?=.* )[^,;\t|]*(?:[,;\t|][^,;\t|]*){0,3}")
ROWS_BY_ORDER_SQL = """
    SELECT first_row_number, row_number, cells
    FROM (SELECT order_number, min(row_number) AS first_row_number FROM rows GROUP BY order_number)
    CROSS JOIN rows INDEXED BY by_order_number USING (order_number)
    ORDER BY first_row_number, row_number
"""


class Table:
    """An order's rows need not be adjacent in a sorted file, so all rows are staged in SQLite, not in memory."""

    def __init__(self, rows: NumberedRows) -> None:
        self._header = find_header(rows)
        self.layout = self._header.layout
        # An empty path opens a temporary database, which SQLite deletes when the connection closes.
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        with self._database as database:
            database.execute("CREATE TABLE rows (row_number INTEGER PRIMARY KEY, order_number TEXT, cells BLOB)")
            cursor = database.executemany("INSERT INTO rows VALUES (?, ?, ?)", self._serialize_rows(rows))
            self.row_count = cursor.rowcount
            database.execute("CREATE INDEX by_order_number ON rows (order_number)")

    def group_rows_by_order(self) -> Iterator[list[tuple[int, Cells]]]:
        max_rows = limits.MAX_LINES_PER_ORDER
        for first_row_number, group in groupby(self._database.execute(ROWS_BY_ORDER_SQL), key=itemgetter(0)):
            rows = [(row_number, marshal.loads(cells)) for _, row_number, cells in islice(group, max_rows + 1)]
            if len(rows) > max_rows:
                column = self.layout.number_column
                _, first_cells = rows[0]
                problem = f"is on more than the limit of {max_rows} rows. Split or remove the order."
                raise build_cell_error(first_row_number, column, format_cell(first_cells[column]), problem)
            yield rows

    def iter_text_cells(self, columns: Collection[str]) -> Iterator[str]:
        for (serialized_cells,) in self._database.execute("SELECT cells FROM rows"):
            for column, cell in marshal.loads(serialized_cells).items():
                if column in columns and isinstance(cell, str):
                    yield cell

    def _serialize_rows(self, rows: NumberedRows) -> Iterator[tuple[int, str, bytes]]:
        number_column = self.layout.number_column
        for row_number, raw_cells in _align_rows(self._filter_data_rows(rows), len(self._header.cells)):
            cells = {
                column: cell
                for column, index in self._header.column_indexes.items()
                if raw_cells[index] != "" and (cell := clean_cell(raw_cells[index])) != ""
            }
            order_number = strip_zero_fraction(format_cell(cells.get(number_column, "")))
            cells[number_column] = order_number
            serialized_cells = marshal.dumps(cells)
            if len(serialized_cells) > limits.MAX_CELL_CHARACTERS or not SPREADSHEET_ERRORS.isdisjoint(cells.values()):
                _check_cells(row_number, cells)
            if not order_number:
                problem = "should hold the order's number, as every row must. Fill it in, or delete the row."
                raise build_cell_error(row_number, number_column, "", problem)
            yield row_number, order_number, serialized_cells

    def _filter_data_rows(self, rows: NumberedRows) -> NumberedRows:
        """Skips empty rows, repeated headers, totals rows, and rows with only a comment in the first column."""
        for row_number, raw_cells in rows:
            non_empty_cells = (cell for cell in raw_cells if cell != "" and clean_cell(cell) != "")
            first_text = format_cell(next(non_empty_cells, ""))
            if not first_text or raw_cells == self._header.cells:
                continue
            has_total_label = TOTAL_LABEL_PATTERN.fullmatch(first_text)
            if has_total_label and not any(format_cell(cell).isalpha() for cell in non_empty_cells):
                continue
            if not any(raw_cells[1:]) and COMMENT_PATTERN.fullmatch(first_text):
                continue
            yield row_number, raw_cells


def _align_rows(rows: NumberedRows, column_count: int) -> NumberedRows:
    """Some programs drop or add trailing empty cells in every row. The same in a single row means a corrupt file."""
    max_cell_count = short_row_count = full_row_count = 0
    cells: Sequence[Cell] = []
    for row_number, cells in rows:
        max_cell_count = max_cell_count or max(column_count, len(cells))
        if len(cells) > max_cell_count or any(clean_cell(cell) for cell in cells[column_count:]):
            raise ExportError(
                f"Row {row_number} has {len(cells)} cells but the header has {column_count}, so its values may be in "
                "the wrong columns. Put quotation marks around any value that contains the separator."
            )
        if len(cells) < column_count:
            short_row_count += 1
            yield row_number, [*cells, *[""] * (column_count - len(cells))]
        else:
            full_row_count += 1
            yield row_number, cells
    if full_row_count and short_row_count == 1 and len(cells) < column_count:
        raise ExportError(
            f"Row {row_number}, the last, stops after {len(cells)} of {column_count} cells, so the file may be cut "
            "short. Export it again, or complete the row."
        )


def _check_cells(row_number: int, cells: Cells) -> None:
    for column, cell in cells.items():
        text = format_cell(cell)
        if text in SPREADSHEET_ERRORS:
            raise build_cell_error(row_number, column, text, "is a formula's error. Put the value in its place.")
        if len(text) > limits.MAX_CELL_CHARACTERS:
            problem = f"is longer than the limit of {limits.MAX_CELL_CHARACTERS:,} characters. Shorten it."
            raise build_cell_error(row_number, column, text, problem)
