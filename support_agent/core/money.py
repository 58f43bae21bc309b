"""Amounts are integers in Stripe's minor unit for the currency, named `cents` whatever the currency."""

from decimal import Decimal
from functools import lru_cache

from babel.numbers import format_currency, list_currencies

# Babel's precision differs from Stripe's for HUF, IDR, COP, ISK and UGX: using it would scale amounts by 100.
ZERO_DECIMAL_CURRENCIES = frozenset(
    {"BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF"}
)
THREE_DECIMAL_CURRENCIES = frozenset({"BHD", "JOD", "KWD", "OMR", "TND"})
WHOLE_UNIT_CURRENCIES = frozenset({"ISK", "UGX"})

MAX_CENTS = 10**12


@lru_cache(maxsize=512)
def is_currency(code: str) -> bool:
    return code in list_currencies()


def get_decimal_places(currency: str) -> int:
    if currency in ZERO_DECIMAL_CURRENCIES:
        return 0
    return 3 if currency in THREE_DECIMAL_CURRENCIES else 2


def get_amount_increment(currency: str) -> int:
    """Every amount that a provider can pay is a multiple of this many cents."""
    if currency in WHOLE_UNIT_CURRENCIES:
        return 100
    return 10 if currency in THREE_DECIMAL_CURRENCIES else 1


def to_major_units(cents: int, currency: str) -> Decimal:
    return Decimal(cents).scaleb(-get_decimal_places(currency))


def to_cents(amount: Decimal, currency: str) -> int:
    cents = amount.scaleb(get_decimal_places(currency))
    if not cents.is_finite() or cents != cents.to_integral_value():
        raise ValueError(f"{amount} is not an amount of {currency}, which has {get_decimal_places(currency)} decimals")
    return int(cents)


@lru_cache(maxsize=4096)
def format_money(cents: int, currency: str) -> str:
    pattern = ("¤#,##0." + "0" * get_decimal_places(currency)).rstrip(".")
    return format_currency(to_major_units(cents, currency), currency, pattern, "en_US", currency_digits=False)
