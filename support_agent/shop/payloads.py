"""Types of the JSON in orders, returns and steps. Released rows use these keys, so a key is never renamed."""

from collections.abc import Sequence
from typing import TypedDict


class OrderLine(TypedDict):
    """An element of `Order.lines`."""

    sku: str
    name: str
    quantity: int
    unit_cents: int
    final_sale: bool
    # The price of all its units, with their share of discount and tax.
    paid_cents: int


class PricedUnits(TypedDict):
    """Some units of one SKU, and what the customer paid for them."""

    sku: str
    name: str
    quantity: int
    paid_cents: int


class ReturnPart(PricedUnits):
    """An element of `Return.parts`."""

    # Negative if the replacement in an exchange costs more.
    refund_cents: int


class ExchangePart(ReturnPart):
    new_sku: str
    new_name: str
    new_unit_cents: int


class RefundTerms(TypedDict):
    """`Step.terms` of a refund step."""

    # `Payment.pk`, and its `external_cents` when the step was planned.
    payment: int
    outside: int


class ShopTerms(TypedDict, total=False):
    """`Step.terms` of a shop step."""

    # The order must not ship while the step is pending.
    holds_order: bool
    # The step opens a return of these units, so its `cents` are reserved and not yet paid.
    parts: Sequence[ReturnPart]
    # The step replaces these units of an unshipped order, whose lines were these `[sku, quantity]` pairs.
    swaps: Sequence[ExchangePart]
    lines: list[list[str | int]]
