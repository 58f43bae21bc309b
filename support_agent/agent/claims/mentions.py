"""The amounts and order numbers that a normalised clause names."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from support_agent.core.money import is_currency, to_major_units

DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN ARS CLP COP UYU"
CURRENCY_NAMES = {
    "$ dollar dollars dólar dólares dollari dollaro bucks ドル": DOLLARS,
    "us$": "USD",
    "€ euro euros ユーロ": "EUR",
    "£ quid pounds pfund libras livres sterline pond ポンド": "GBP",
    "¥ 円 yen yenes ienes": "JPY CNY",
    "r$ reais": "BRL",
    "pesos": "MXN ARS CLP COP UYU PHP",
    "francs franken franchi": "CHF",
    "kr": "SEK NOK DKK ISK",
    "zł": "PLN",
    "₹": "INR",
    "₩": "KRW",
}
CURRENCIES = {name: frozenset(codes.split()) for names, codes in CURRENCY_NAMES.items() for name in names.split()}

UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen"
TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
NUMBER_WORDS = {word: value for value, word in enumerate([*UNITS.split(), "eighteen", "nineteen"], 1)} | {
    word: value * 10 for value, word in enumerate(TENS.split(), 2)
}
MULTIPLIERS = {"hundred": 100, "thousand": 1000, "千": 1000, "万": 10000}

ORDER_WORDS = "order|pedido|orden|encomenda|commande|ordine|bestellung|auftrag|bestelling|注文"
NUMBER_SIGNS = r"number|número|numéro|numero|nummer|番号|n[or]?\.?[o°]?"
REFERENCE = re.compile(r"[a-z0-9]+(?:[-/][a-z0-9]+)*")
INTRODUCTION = re.compile(rf"(?:(?:{ORDER_WORDS}) ?(?:{NUMBER_SIGNS})?[ :「(]{{0,2}}|#)$")
# A limit or a price beside the claim: "as it is over $100", "a refund on your $89 order".
SUM = r"[$€£] ?\d[\d.,]*"
ASIDE = re.compile(
    rf"\b(?:over|above|under|below|exceeds|(?:more|less|rather) than|instead of|not) (?:the |our )?{SUM}"
    rf"|\b(?:from|on|part of|out of) (?:your|the|that) {SUM}(?= (?:order|purchase|total|you paid))"
)


class Amount(NamedTuple):
    text: str
    values: frozenset[Decimal]  # "1.500" is fifteen hundred euros, or one and a half dinars.
    currencies: frozenset[str]

    def equals(self, cents: int, currency: str) -> bool:
        return currency in self.currencies and to_major_units(abs(cents), currency) in self.values


def amounts(text: str) -> list[Amount]:
    found = []
    for match in _amount_pattern().finditer(text):
        signs = [match["before"], match["after"]]
        # A code is the more exact: "$20 cad".
        codes = [frozenset({sign.upper()}) for sign in signs if sign and _is_code(sign)]
        if currencies := codes or [CURRENCIES[sign] for sign in signs if sign in CURRENCIES]:
            found.append(Amount(match["number"], _values(match["number"]), currencies[0]))
    return found


def claimed_amounts(text: str) -> list[Amount]:
    return amounts(ASIDE.sub(" ", text))


def order_numbers(text: str, known: Iterable[str]) -> set[str]:
    """The customer's own numbers, anything shaped like one of them, and anything that is called an order."""
    by_key = {key(number) for number in known}
    shapes = {_shape(number) for number in by_key if not number.isdigit()}
    priced = {amount.text for amount in amounts(text)}
    named = set()
    for match in REFERENCE.finditer(text):
        reference = key(match[0])
        if match[0] in priced or not any(map(str.isdigit, reference)):
            continue
        introduced = len(reference) > 2 and INTRODUCTION.search(text, max(0, match.start() - 24), match.start())
        if reference in by_key and (introduced or len(reference) > 2):
            named.add(reference)
        elif introduced or _shape(reference) in shapes:
            # "Order 1842" is a fair way to say A-1842.
            named |= {number for number in by_key if re.sub(r"\D", "", number) == reference} or {reference}
    return named


def key(number: str) -> str:
    """An order number without its case and punctuation."""
    return re.sub(r"[\W_]", "", number.lower())


def _shape(reference: str) -> str:
    return re.sub(r"[a-z]", "a", re.sub(r"\d", "0", reference))


def _is_code(sign: str) -> bool:
    # Some codes are also everyday words.
    return (
        len(sign) == 3
        and sign not in {"all", "try", "top", "cup", "pen", "bob", "mad", "gel", "sos"}
        and (sign.isascii() and is_currency(sign.upper()))
    )


def _values(number: str) -> frozenset[Decimal]:
    if number[0].isalpha() or "万" in number or "千" in number:
        return frozenset({_spelled(number)})
    *whole, last = re.split(r"[., '’]", number)
    as_decimal = Decimal(f"{''.join(whole)}.{last}") if whole else Decimal(last)
    return frozenset({as_decimal, Decimal("".join(whole) + last)} if len(last) == 3 else {as_decimal})


def _spelled(number: str) -> Decimal:
    total = part = Decimal(0)
    for word in re.findall(r"[a-z]+|[万千]|\d+(?:\.\d+)?", number.replace(",", "")):
        if word not in MULTIPLIERS:
            part += Decimal(word) if word[0].isdigit() else NUMBER_WORDS.get(word, 0)
        elif MULTIPLIERS[word] == 100:
            part = (part or 1) * Decimal(100)
        else:
            total, part = total + (part or 1) * MULTIPLIERS[word], Decimal(0)
    return total + part


@cache
def _amount_pattern() -> re.Pattern[str]:
    names = "|".join(map(re.escape, sorted(CURRENCIES, key=len, reverse=True)))
    word = "|".join(sorted([*NUMBER_WORDS, "hundred", "thousand"], key=len, reverse=True))
    digits = r"\d{1,3}(?:[., '’]\d{3}(?!\d)){1,4}(?:[.,]\d{1,2})?|\d{1,15}(?:[.,]\d{1,3})?"
    japanese = r"(?:\d{1,4}(?:\.\d)?[万千]){1,2}(?:\d,?\d{0,3})?"
    return re.compile(
        rf"(?:(?P<before>(?<![a-z])(?:{names}|[a-z]{{3}})|[$€£¥]) ?)?"
        rf"(?P<number>(?<![\d-])(?:{japanese}|{digits})|\b(?:{word})(?:(?: and |[ -])(?:{word})){{0,6}}\b)"
        rf"(?=(?:,-)? ?(?P<after>(?:{names}|[a-z]{{3}})(?![a-zà-ÿ\d]))|)"
    )
