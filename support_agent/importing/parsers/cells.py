"""Normalizes a cell's value by removing the padding and escaping that spreadsheets and exporters add."""

import re
from unicodedata import normalize

# A float is an xlsx number. It is not converted to text because, unlike the text 1.234, it is never ambiguous.
type Cell = str | float

NULL_MARKERS = frozenset({"N/A", "n/a", "NULL", "null", "\\N"})
SPREADSHEET_ERRORS: frozenset[Cell] = frozenset(
    {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"}
)
# Shopify writes '02134, WebToffee writes '=text, and others write ="02134".
ESCAPED_TEXT_PATTERN = re.compile(r"""'([\d -]+|[=+@-].*)|="(.*)\"""", re.DOTALL)
INVISIBLE_CHARACTERS = " \t\r\n\xa0\u202f\u200b\u200e\u200f\ufeff"


def clean_cell(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = cell.strip(INVISIBLE_CHARACTERS)
    if text[:1] in "'=" and (match := ESCAPED_TEXT_PATTERN.fullmatch(text)):
        text = match[1] or match[2]
    if not text.isascii():
        text = normalize("NFC", text).replace("\xa0", " ")
    return "" if text in NULL_MARKERS else text.replace("\r\n", "\n")


def format_cell(cell: Cell) -> str:
    # A spreadsheet keeps 15 significant digits. Any further digits are floating-point error.
    return cell if isinstance(cell, str) else f"{cell:.15g}"


def strip_zero_fraction(text: str) -> str:
    """Data tools write the order number or postal code 1001 back as 1001.0."""
    return text[:-2] if text.endswith(".0") and text[:-2].isdecimal() else text


def normalize_label(text: str) -> str:
    """Casefolds a heading or a status, and removes its whitespace and punctuation."""
    return "".join(filter(str.isalnum, normalize("NFKC", text).casefold()))
