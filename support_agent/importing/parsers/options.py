from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal, Self
from zoneinfo import ZoneInfo

from support_agent.core.money import is_currency
from support_agent.importing.parsers.exceptions import ExportError, quote_value


@dataclass(frozen=True)
class ReadOptions:
    """Format details that a file may omit. The field names are command options, and keys of `Upload.options`."""

    date_order: Literal["dmy", "mdy"] | None = None
    decimal_mark: Literal[".", ","] | None = None
    time_zone: str = "UTC"
    currency: str | None = None
    encoding: str = "utf-8-sig"

    @classmethod
    def from_mapping(cls, values: Mapping[str, Any]) -> Self:
        """Ignores unknown keys of `values`. A missing or empty value takes the field's default."""
        return cls(**{field.name: value for field in fields(cls) if (value := values.get(field.name))})

    def validate(self) -> None:
        if self.date_order not in (None, "dmy", "mdy"):
            raise ExportError("--date-order must be dmy (day first) or mdy (month first).")
        if self.decimal_mark not in (None, ".", ","):
            raise ExportError("--decimal-mark must be a point or a comma.")
        if self.currency and not is_currency(self.currency.upper()):
            raise ExportError(f"--currency {quote_value(self.currency)} is not a currency. Give a code such as USD.")
        try:
            ZoneInfo(self.time_zone)
        except KeyError, ValueError, OSError:
            raise ExportError(
                f"--time-zone {quote_value(self.time_zone)} is not a time zone. Give a name such as Europe/Berlin."
            ) from None
        try:
            "".encode(self.encoding)
        except LookupError, ValueError:
            raise ExportError(
                f"--encoding {quote_value(self.encoding)} is not an encoding. Give a name such as cp1252."
            ) from None
