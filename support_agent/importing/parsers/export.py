"""The parsers' entry point: opens a file and yields its orders."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from os import SEEK_END, PathLike
from pathlib import Path
from typing import IO

from support_agent.importing.parsers import limits
from support_agent.importing.parsers.csv_file import read_csv_rows
from support_agent.importing.parsers.dates import DateParser
from support_agent.importing.parsers.exceptions import ExportError, OrderSkipped
from support_agent.importing.parsers.header import NumberedRows
from support_agent.importing.parsers.numbers import NumberParser
from support_agent.importing.parsers.options import ReadOptions
from support_agent.importing.parsers.orders import OrderFields
from support_agent.importing.parsers.rows import OrderRows, Row, ValueFormat
from support_agent.importing.parsers.table import Table
from support_agent.importing.parsers.xlsx_file import read_xlsx_rows

ZIP_SIGNATURE = b"PK\x03\x04"
OLE2_SIGNATURE = b"\xd0\xcf\x11\xe0"


@dataclass(frozen=True)
class ExportedOrder:
    row_number: int
    row_count: int
    fields: OrderFields


class Export:
    def __init__(self, table: Table, options: ReadOptions) -> None:
        layout = table.layout
        self.layout_name = layout.name
        self.row_count = table.row_count
        self.skipped_by_reason: Counter[str] = Counter()
        self._table = table
        self._value_format = ValueFormat(
            NumberParser(options.decimal_mark, lambda: table.iter_text_cells(layout.amount_columns)),
            DateParser(options.date_order, options.time_zone, lambda: table.iter_text_cells(layout.date_columns)),
            default_currency=options.currency,
            rounds_amounts=layout.rounds_amounts,
        )

    def iter_orders(self) -> Iterator[ExportedOrder]:
        """Any order can raise ExportError, so exhaust the iterator before saving anything."""
        layout = self._table.layout
        self.skipped_by_reason = Counter()
        for row_group in self._table.group_rows_by_order():
            rows = [Row(row_number, cells, self._value_format) for row_number, cells in row_group]
            order = OrderRows(rows, layout.per_row_columns)
            try:
                fields = layout.parse_order(order)
            except OrderSkipped as reason:
                self.skipped_by_reason[str(reason)] += 1
            else:
                yield ExportedOrder(order.row_number, len(rows), fields)


def open_export(source: str | PathLike[str] | IO[bytes], options: ReadOptions | None = None) -> Export:
    """Reads all of `source`, so the caller may close or delete it afterwards."""
    options = options or ReadOptions()
    options.validate()
    if not isinstance(source, str | PathLike):
        return Export(Table(_read_rows(source, options.encoding)), options)
    path = Path(source)
    try:
        if path.exists() and not path.is_file():
            raise ExportError(f"{path} is not a file. Name the export itself.")
        with path.open("rb") as file:
            return open_export(file, options)
    except OSError as error:
        raise ExportError(f"{path} cannot be read: {error.strerror}.") from None


def _read_rows(file: IO[bytes], encoding: str) -> NumberedRows:
    if file.seek(0, SEEK_END) > limits.MAX_FILE_BYTES:
        raise ExportError(
            f"The file is larger than the limit of {limits.MAX_FILE_BYTES // limits.MEGABYTE} MB. "
            "Export a shorter period at a time."
        )
    file.seek(0)
    signature = file.read(4)
    if signature == OLE2_SIGNATURE:
        raise ExportError("The file is an old xls workbook, or has a password. Save it as xlsx or CSV, with none.")
    return read_xlsx_rows(file) if signature == ZIP_SIGNATURE else read_csv_rows(file, encoding)
