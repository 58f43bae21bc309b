"""Parses localized numbers (1234.5, 1.234,50, $1,234.50, 1 234,50 €), and rejects an ambiguous decimal mark."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from decimal import Decimal
from functools import cached_property, lru_cache
from unicodedata import normalize

from babel import UnknownLocaleError
from babel.numbers import get_currency_symbol

from support_agent.importing.parsers.cells import Cell, format_cell
from support_agent.importing.parsers.exceptions import InvalidValue

PATTERNS_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"(?P<integer>\d{{0,15}}|[1-9]\d{{0,2}}(?:[{separator} '’]\d{{2,3}}){{0,3}}[{separator} '’]\d{{3}})"
        rf"(?:[{mark}](?P<fraction>\d{{1,20}}))?"
    )
    for mark, separator in ((".", ","), (",", "."))
}
AFFIXED_NUMBER_PATTERN = re.compile(
    r"(?P<prefix>(?:\D{0,9}[^\d.,])?(?:(?<=[^\W\d])\.)?)(?P<digits>[\d.,'’ ]{0,40}\d)(?P<suffix>\D{0,9})"
)
ACCOUNTING_ZERO_PATTERN = re.compile(r"[^\w-]{0,4}[-–][^\w-]{0,4}")
SCIENTIFIC_NOTATION_PATTERN = re.compile(r"-?\d[.,](?P<fraction>\d{1,16})[eE](?P<exponent>[+-]\d\d?)")
# Any further decimal places are floating-point error, and are rounded off.
MAX_DECIMAL_PLACES = 9


class NumberParser:
    """Without `decimal_mark`, an ambiguous number takes its mark from the amounts that `get_samples` yields."""

    def __init__(self, decimal_mark: str | None, get_samples: Callable[[], Iterable[str]] = tuple) -> None:
        self.decimal_mark = decimal_mark
        self._get_samples = get_samples

    def parse_cell(self, cell: Cell, currency: str = "") -> Decimal:
        if not isinstance(cell, str):
            if not abs(cell) < 10**15:
                raise InvalidValue("is too large. Correct it.")
            return round(Decimal(format_cell(cell)), MAX_DECIMAL_PLACES)
        candidates, symbol = _parse_candidates(cell)
        if not candidates or (symbol and symbol not in _get_currency_symbols(currency)):
            kind = f"an amount of {currency}. Write it like 1234.50" if currency else "a number. Write it in digits"
            raise InvalidValue(f"is not {kind}.")
        if mark := self.decimal_mark:
            if mark not in candidates:
                raise InvalidValue(f"does not have the decimal mark '{mark}'. Correct it, or --decimal-mark.")
            return candidates[mark]
        if len(values := set(candidates.values())) == 1:
            return values.pop()
        if len(self._file_decimal_marks) != 1:
            raise InvalidValue(
                f"could be {candidates['.'].normalize():f} or {candidates[','].normalize():f}, and the other amounts "
                "do not settle it. Say which with --decimal-mark . or --decimal-mark ,"
            )
        return candidates[self._file_decimal_marks[0]]

    @cached_property
    def _file_decimal_marks(self) -> list[str]:
        sample_candidates = (_parse_candidates(text)[0] for text in self._get_samples())
        return list({mark for candidates in sample_candidates if len(candidates) == 1 for mark in candidates})


@lru_cache(maxsize=4096)
def _parse_candidates(text: str) -> tuple[dict[str, Decimal], str]:
    """Returns the value of `text` under each decimal mark that it is valid with, and its currency symbol, if any."""
    text = normalize("NFKC", text).replace("−", "-")
    # 1.27900E+03 still has its cents, but 1.28E+03 has lost them.
    if (match := SCIENTIFIC_NOTATION_PATTERN.fullmatch(text)) and int(match["exponent"]) <= len(match["fraction"]) - 2:
        value = round(Decimal(text.replace(",", ".")), MAX_DECIMAL_PLACES)
        return dict.fromkeys(PATTERNS_BY_DECIMAL_MARK, value), ""
    if ACCOUNTING_ZERO_PATTERN.fullmatch(text):
        return dict.fromkeys(PATTERNS_BY_DECIMAL_MARK, Decimal(0)), ""
    if not (parts := AFFIXED_NUMBER_PATTERN.fullmatch(text)):
        return {}, ""
    affixes = parts["prefix"] + parts["suffix"]
    sign = "-" if "-" in affixes or "(" in affixes else ""
    candidates = {
        mark: round(Decimal(f"{sign}0{_extract_digits(match['integer'])}.{match['fraction'] or 0}"), MAX_DECIMAL_PLACES)
        for mark, pattern in PATTERNS_BY_DECIMAL_MARK.items()
        if (match := pattern.fullmatch(parts["digits"].strip()))
    }
    return candidates, affixes.strip(" +-().").upper()


@lru_cache(maxsize=512)
def _get_currency_symbols(currency: str) -> frozenset[str]:
    """The symbols accepted before or after an amount of `currency`. For CAD, they are CAD, CA$ and $."""
    if not currency:
        return frozenset()
    symbols = {currency, get_currency_symbol(currency, "en_US")}
    with suppress(UnknownLocaleError, ValueError):
        symbols.add(get_currency_symbol(currency, f"und_{currency[:2]}"))
    if any(symbol.endswith("$") for symbol in symbols):
        symbols |= {"$", f"{currency[:2]}$"}
    return frozenset(normalize("NFKC", symbol).strip(".").upper() for symbol in symbols)


def _extract_digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))
