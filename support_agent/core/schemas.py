"""The base class and constrained field types for pydantic input schemas."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from support_agent.core.money import MAX_CENTS, is_currency

EMAIL_PATTERN = re.compile(r"[^@\s<>,;\"]+@[^@\s<>,;\"]+\.[^@\s<>,;\"]+")


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)


def _reject_nul(text: str) -> str:
    if "\x00" in text:
        raise ValueError("must not contain the NUL character")
    return text


def normalize_email(text: str) -> str:
    if not EMAIL_PATTERN.fullmatch(text):
        raise ValueError("is not an email address")
    return text.lower()


def _normalize_currency(code: str) -> str:
    if not is_currency(code.upper()):
        raise ValueError("is not a currency code such as USD")
    return code.upper()


def _require_iso_format(value: object) -> object:
    """Pydantic would parse 20261220 as a Unix timestamp, which is a date in 1970."""
    if not (isinstance(value, datetime) or (isinstance(value, str) and value[4:5] == "-")):
        raise ValueError("must be a time such as 2026-12-20T10:00:00Z")
    return value


def _normalize_timestamp(timestamp: datetime) -> datetime:
    if not 1970 <= timestamp.year <= 2200:
        raise ValueError("must be between the years 1970 and 2200")
    return timestamp.astimezone(UTC)


NO_NUL = AfterValidator(_reject_nul)
ShortText = Annotated[str, StringConstraints(max_length=255), NO_NUL]
Name = Annotated[str, StringConstraints(min_length=1, max_length=255), NO_NUL]
Text = Annotated[str, StringConstraints(min_length=1, max_length=4000), NO_NUL]
Email = Annotated[Name, AfterValidator(normalize_email)]
Currency = Annotated[Name, AfterValidator(_normalize_currency)]
Cents = Annotated[int, Field(strict=True, ge=0, le=MAX_CENTS)]
Quantity = Annotated[int, Field(strict=True, ge=1, le=100_000)]
Timestamp = Annotated[AwareDatetime, BeforeValidator(_require_iso_format), AfterValidator(_normalize_timestamp)]


def format_validation_error(error: ValidationError) -> str:
    """Lists the path and message of the first 10 errors, without the input values."""
    messages = [
        f"{'.'.join(map(str, detail['loc']))[:100] or 'body'}: {detail['msg'].removeprefix('Value error, ')}"
        for detail in error.errors(include_url=False, include_context=False, include_input=False)[:10]
    ]
    return "; ".join(messages).encode(errors="replace").decode()
