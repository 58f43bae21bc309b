"""Typed access to an order's cells. Every error names the row and the column of the invalid cell."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property

from support_agent.core.money import MAX_CENTS, get_decimal_places, is_currency, to_cents, to_major_units
from support_agent.importing.parsers import limits
from support_agent.importing.parsers.cells import Cell, format_cell, normalize_label
from support_agent.importing.parsers.dates import DateParser
from support_agent.importing.parsers.exceptions import ExportError, InvalidValue, build_cell_error, quote_value
from support_agent.importing.parsers.numbers import NumberParser

TRUNCATED_NUMBER_PATTERN = re.compile(r"\d(?:[.,]\d+)?e\+\d+", re.IGNORECASE)
SIMPLE_AMOUNT_PATTERN = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,2}))?")
EMAIL_PATTERN = re.compile(r'[^@\s,;<>"]+@[^@\s,;<>".]+(?:\.[^@\s,;<>".]+)+')


@dataclass(frozen=True)
class ValueFormat:
    """The parsers and defaults for one file's values."""

    number_parser: NumberParser
    date_parser: DateParser
    default_currency: str | None
    rounds_amounts: bool


class Row:
    """One row's non-empty cells, keyed by column name."""

    def __init__(self, row_number: int, cells: dict[str, Cell], value_format: ValueFormat) -> None:
        self.row_number = row_number
        self.cells = cells
        self.value_format = value_format

    def build_error(self, column: str, problem: str) -> ExportError:
        return build_cell_error(self.row_number, column, self.get_text(column), problem)

    def get_text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        return cell if isinstance(cell, str) else format_cell(cell)

    def parse_identifier(self, column: str) -> str:
        """Rejects an identifier that a spreadsheet has truncated to scientific notation, such as 1.23457E+12."""
        text = self.get_text(column)
        if TRUNCATED_NUMBER_PATTERN.fullmatch(text):
            raise self.build_error(column, "has lost digits in a spreadsheet. Import the export as it was downloaded.")
        return text

    def parse_email(self, column: str) -> str:
        text = self.get_text(column).lower()
        if text and not EMAIL_PATTERN.fullmatch(text):
            raise self.build_error(column, "is not an email address. Correct it, or leave the cell empty.")
        return text

    def parse_choice[T](self, column: str, choices: Mapping[str, T]) -> T:
        label = normalize_label(self.get_text(column))
        if label not in choices:
            raise self.build_error(column, f"is not understood. Write one of: {', '.join(filter(None, choices))}.")
        return choices[label]

    def parse_date(self, column: str) -> datetime | None:
        return self.parse_required_date(column) if self.cells.get(column, "-") != "-" else None

    def parse_required_date(self, column: str) -> datetime:
        try:
            return self.value_format.date_parser.parse_cell(self.cells.get(column, ""))
        except InvalidValue as error:
            raise self.build_error(column, str(error)) from None

    def parse_quantity(self, column: str) -> int:
        text = self.get_text(column)
        quantity = int(text) if len(text) < 9 and text.isdecimal() else self._parse_number(column)
        if quantity % 1 or not 0 <= quantity <= limits.MAX_QUANTITY:
            raise self.build_error(column, f"is not a whole number from 0 to {limits.MAX_QUANTITY:,}. Correct it.")
        return int(quantity)

    def parse_cents(self, column: str, currency: str, *, signed: bool = False) -> int:
        return self.parse_required_cents(column, currency, signed=signed) if column in self.cells else 0

    def parse_required_cents(self, column: str, currency: str, *, signed: bool = False) -> int:
        # Fast path: most amounts look like 12.50, and parsing them with Decimal takes a third of a large file's time.
        match = SIMPLE_AMOUNT_PATTERN.fullmatch(self.get_text(column))
        if match and self.value_format.number_parser.decimal_mark != "," and get_decimal_places(currency) == 2:
            return int(match[1] + (match[2] or "").ljust(2, "0"))
        amount = self._parse_number(column, currency)
        if self.value_format.rounds_amounts:
            amount = amount.quantize(to_major_units(1, currency), ROUND_HALF_UP)
        try:
            cents = to_cents(amount, currency)
        except ValueError:
            problem = f"has more decimals than {currency}, which has {get_decimal_places(currency)}. Correct it."
            raise self.build_error(column, problem) from None
        if abs(cents) > MAX_CENTS:
            raise self.build_error(column, "is too large to be an amount. Correct it.")
        if cents < 0 and not signed:
            raise self.build_error(column, "is below zero, which this amount cannot be. Correct it.")
        return cents

    def _parse_number(self, column: str, currency: str = "") -> Decimal:
        try:
            return self.value_format.number_parser.parse_cell(self.cells.get(column, ""), currency)
        except InvalidValue as error:
            raise self.build_error(column, str(error)) from None


class OrderRows(Row):
    """An order's rows merged into one. A column outside `per_row_columns` may be set on any row, or equal on all."""

    def __init__(self, rows: list[Row], per_row_columns: Collection[str]) -> None:
        super().__init__(rows[0].row_number, dict(rows[0].cells), rows[0].value_format)
        self.rows = rows
        for row in rows[1:]:
            for column, cell in row.cells.items():
                if column not in per_row_columns and self.cells.setdefault(column, cell) != cell:
                    self._check_same_value(row, column)

    def build_error(self, column: str, problem: str) -> ExportError:
        return self._find_source_row(column).build_error(column, problem)

    def parse_currency(self, column: str) -> str:
        code = (self.get_text(column) or self.value_format.default_currency or "").upper()
        if not is_currency(code):
            hint = "Write a code such as USD." if code else "Name the shop's currency with --currency."
            raise self.build_error(column, f"is not a currency. {hint}")
        return code

    @cached_property
    def duplicate_row_numbers(self) -> tuple[int, int] | None:
        """The numbers of the first two rows that are equal in every column that the layout reads."""
        row_numbers_by_cells: dict[tuple[tuple[str, Cell], ...], int] = {}
        for row in self.rows:
            first_row_number = row_numbers_by_cells.setdefault(tuple(row.cells.items()), row.row_number)
            if first_row_number != row.row_number:
                return first_row_number, row.row_number
        return None

    def _find_source_row(self, column: str) -> Row:
        return next((row for row in self.rows if column in row.cells), self.rows[0])

    def _check_same_value(self, row: Row, column: str) -> None:
        source_row = self._find_source_row(column)
        if row.get_text(column).casefold() != source_row.get_text(column).casefold():
            raise row.build_error(
                column,
                f"differs from {quote_value(source_row.get_text(column))} in row {source_row.row_number}, "
                "which has the same order number. Make them agree, or give each order its own number.",
            )
