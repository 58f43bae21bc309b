import re
import zlib
from collections.abc import Iterator, Sequence
from datetime import date
from itertools import islice
from typing import IO
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from support_agent.importing.parsers import limits
from support_agent.importing.parsers.cells import Cell
from support_agent.importing.parsers.exceptions import ExportError, quote_value
from support_agent.importing.parsers.header import NumberedRows, count_known_columns, detect_layout

NON_EMPTY_CELL_TAG_PATTERN = re.compile(
    rb"""<(?:\w{1,20}:)?c\s[^<>]{0,200}?\br=["']([A-Z]{1,7})(\d{1,10})["'][^<>/]{0,200}>"""
)
MAX_TAG_BYTES = 500


def read_xlsx_rows(file: IO[bytes]) -> NumberedRows:
    try:
        _check_archive(file)
        file.seek(0)
        with CalamineWorkbook.from_filelike(file) as workbook:
            sheet = _find_orders_sheet(workbook)
    except (BadZipFile, CalamineError, zlib.error, EOFError, RuntimeError) as error:
        raise ExportError(f"The workbook is damaged ({error}). Save it again as xlsx or CSV.") from None
    if sheet is not None:
        yield from _read_sheet_rows(sheet)


def _check_archive(file: IO[bytes]) -> None:
    with ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise ExportError("The file is an archive but not an xlsx workbook. Unpack it, or save it as xlsx or CSV.")
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_UNPACKED_XLSX_BYTES:
            max_megabytes = limits.MAX_UNPACKED_XLSX_BYTES // limits.MEGABYTE
            raise ExportError(f"The workbook unpacks to more than the limit of {max_megabytes} MB. Save it as CSV.")
        for member in archive.infolist():
            with archive.open(member) as content:
                _check_sheet_dimensions(content)


def _check_sheet_dimensions(content: IO[bytes]) -> None:
    """Calamine allocates a sheet's whole bounding box, so one distant cell could exhaust memory and abort."""
    width = height = 0
    buffer = b""
    while chunk := content.read(limits.MEGABYTE):
        buffer = buffer[-MAX_TAG_BYTES:] + chunk
        if references := NON_EMPTY_CELL_TAG_PATTERN.findall(buffer):
            width = max(width, *map(_parse_column_number, {column for column, _ in references}))
            height = max(height, *map(int, {row for _, row in references}))
        if width * height > limits.MAX_XLSX_CELLS:
            raise ExportError(
                f"A sheet reaches row {height:,} and column {width:,}, which is over the limit of "
                f"{limits.MAX_XLSX_CELLS:,} cells. Delete any stray cells outside the table, or save it as CSV."
            )


def _parse_column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**index for index, letter in enumerate(reversed(letters)))


def _find_orders_sheet(workbook: CalamineWorkbook) -> CalamineSheet | None:
    """The only visible sheet with a valid header, or else the closest, so that the error can list missing columns."""
    best_sheet = None
    best_rank = (False, 0)
    for metadata in workbook.sheets_metadata:
        if metadata.typ != SheetTypeEnum.WorkSheet or metadata.visible != SheetVisibleEnum.Visible:
            continue
        sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
        leading_rows = [cells for _, cells in islice(_read_sheet_rows(sheet), limits.MAX_ROWS_ABOVE_HEADER + 1)]
        has_header = any(map(detect_layout, leading_rows))
        if best_sheet is not None and best_rank[0] and has_header:
            raise ExportError(
                f"The sheets {quote_value(best_sheet.name)} and {quote_value(sheet.name)} both hold orders. "
                "Save each as a file of its own."
            )
        rank = (has_header, max(map(count_known_columns, leading_rows), default=0))
        if rank > best_rank:
            best_sheet, best_rank = sheet, rank
    return best_sheet


def _read_sheet_rows(sheet: CalamineSheet) -> NumberedRows:
    if sheet.start is not None:
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for row_number, values in enumerate(rows, start=1):
            yield row_number, [value if isinstance(value, (str, float)) else _format_value(value) for value in values]


def _format_value(value: object) -> Cell:
    if isinstance(value, date):
        return value.isoformat()
    return value.value if isinstance(value, CellError) else str(value)
