from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

from support_agent.importing.parsers.cells import normalize_label
from support_agent.importing.parsers.orders import OrderFields
from support_agent.importing.parsers.rows import OrderRows


@dataclass(frozen=True)
class Layout:
    """The columns of one export format. `parse_order` receives only the columns that are listed here."""

    name: str
    parse_order: Callable[[OrderRows], OrderFields]
    number_column: str
    required_columns: tuple[str, ...]
    text_columns: Collection[str]
    amount_columns: Collection[str]
    date_columns: Collection[str]
    per_row_columns: Collection[str]  # These may differ between the rows of an order.
    rounds_amounts: bool = False  # WooCommerce stores fractions of a cent.
    is_manually_edited: bool = False

    @cached_property
    def columns_by_label(self) -> dict[str, str]:
        columns = (
            self.number_column,
            *self.required_columns,
            *self.text_columns,
            *self.amount_columns,
            *self.date_columns,
            *self.per_row_columns,
        )
        return {normalize_label(column): column for column in columns}

    def count_known_columns(self, headings: set[str]) -> int:
        return len(headings & self.columns_by_label.keys())

    def list_missing_columns(self, headings: set[str]) -> list[str]:
        columns = (self.number_column, *self.required_columns)
        return [column for column in columns if normalize_label(column) not in headings]
