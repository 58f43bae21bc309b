class ExportError(Exception):
    """The file cannot be imported. The message is user-facing, and gives the location, the cause and the fix."""


class InvalidValue(Exception):
    """One value cannot be parsed. `Row` converts this to an ExportError that adds the row number and the column."""


class OrderSkipped(Exception):
    """An order is deliberately not imported. The message is the reason that the import summary shows."""


def build_cell_error(row_number: int, column: str, value: str, problem: str) -> ExportError:
    quoted_value = quote_value(value) if value else "the empty cell"
    return ExportError(f"Row {row_number}, column {quote_value(column)}: {quoted_value} {problem}")


def quote_value(text: str) -> str:
    """Truncates `text` and escapes its control characters, since the message may be printed to a terminal."""
    return repr(text if len(text) <= 60 else text[:60] + "…")
