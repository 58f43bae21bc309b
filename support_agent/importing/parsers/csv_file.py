import csv
import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO

lazy import clevercsv  # about 150 ms to load, and used only to detect an imported file's dialect

from support_agent.importing.parsers import limits
from support_agent.importing.parsers.exceptions import ExportError
from support_agent.importing.parsers.header import NumberedRows, count_known_columns

DELIMITERS = ",;\t|"
EXCEL_SEPARATOR_LINE_PATTERN = re.compile(r"\ufeff?sep=.\s*", re.IGNORECASE)
MAX_SAMPLE_CHARACTERS = 2000


def read_csv_rows(file: IO[bytes], encoding: str) -> NumberedRows:
    try:
        delimiter = _detect_delimiter(_read_leading_lines(_LineReader(file, encoding)))
        yield from _parse_rows(_LineReader(file, encoding), delimiter)
    except UnicodeError:
        raise _build_encoding_error(encoding) from None


class _LineReader:
    """Yields the file's lines, and rejects a row over MAX_ROW_CHARACTERS before `csv.reader` has buffered all of it."""

    def __init__(self, file: IO[bytes], encoding: str) -> None:
        self.file = file
        self.encoding = encoding
        self.row_number = 1
        self.row_length = 0

    def start_next_row(self) -> None:
        self.row_number += 1
        self.row_length = 0

    def __iter__(self) -> Iterator[str]:
        os.lseek(self.file.fileno(), 0, os.SEEK_SET)
        with open(self.file.fileno(), encoding=self.encoding, newline="", closefd=False) as file:
            while line := file.readline(limits.MAX_ROW_CHARACTERS + 1):
                if "\0" in line:
                    raise _build_encoding_error(self.encoding)
                # Ctrl-Z ends some Windows files. Excel hides the `sep=` line, so it has no row number.
                if line == "\x1a" or (self.row_number == 1 and EXCEL_SEPARATOR_LINE_PATTERN.fullmatch(line)):
                    continue
                self.row_length += len(line)
                if self.row_length > limits.MAX_ROW_CHARACTERS:
                    raise ExportError(
                        f"Row {self.row_number} is longer than the limit of {limits.MAX_ROW_CHARACTERS:,} characters. "
                        "Export fewer columns."
                    )
                yield line


def _read_leading_lines(reader: _LineReader) -> Iterator[str]:
    for line in islice(reader, limits.MAX_ROWS_ABOVE_HEADER + 1):
        yield line
        reader.start_next_row()


def _detect_delimiter(lines: Iterator[str]) -> str:
    """Samples only the header: titles, decimal commas and WooCommerce's packed cells would mislead the detector."""
    header = max((line[:MAX_SAMPLE_CHARACTERS] for line in lines), key=_score_as_header, default="")
    dialect = clevercsv.Detector().detect(header, delimiters=DELIMITERS) if _score_as_header(header) else None
    return (dialect and dialect.delimiter) or ","


def _score_as_header(line: str) -> int:
    return count_known_columns(re.split(f"[{DELIMITERS}]", line))


def _parse_rows(reader: _LineReader, delimiter: str) -> NumberedRows:
    try:
        for cells in csv.reader(reader, delimiter=delimiter, skipinitialspace=True, strict=True):
            yield reader.row_number, cells
            reader.start_next_row()
    except csv.Error as error:
        raise ExportError(
            f"Row {reader.row_number} has a quotation mark out of place, or a cell longer than the limit of "
            f"{limits.MAX_CELL_CHARACTERS:,} characters ({error}). Correct the row, or export the file again."
        ) from None


def _build_encoding_error(encoding: str) -> ExportError:
    return ExportError(
        f"The file is not text in the encoding {encoding}. Save it as CSV UTF-8 or xlsx, or name its encoding "
        "with --encoding: Excel on Windows writes cp1252 for CSV and utf-16 for Unicode Text."
    )
