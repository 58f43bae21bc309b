"""Formats of order numbers, customer numbers and payment references."""

import re
import unicodedata

CUSTOMER_NUMBER_PATTERN = re.compile(r"[0-9]{1,18}")
STRIPE_REFERENCE_PATTERN = re.compile(r"(ch|py|pi)_\w+", re.ASCII)


def build_manual_reference(order_number: str, position: int = 1) -> str:
    return f"{order_number}/{position}"


def normalize_order_number(number: str) -> str:
    """`#a-1842`, ` A 1842 ` and `Ａ－１８４２` all normalize to `a1842`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", number).casefold())
