"""The amount paid for each unit of an order, with its share of the discount and tax."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, cast

from support_agent.core.money import get_amount_increment
from support_agent.shop.payloads import OrderLine


def allocate_cents(cents: int, weights: Sequence[int], currency: str) -> list[int]:
    """Splits `cents` in proportion to `weights`. The shares always sum to exactly `cents`."""
    total_weight, increment = sum(weights), get_amount_increment(currency)
    boundaries = [cents * weight // total_weight // increment * increment for weight in accumulate(weights[:-1])]
    return [end - start for start, end in pairwise([0, *boundaries, cents])]


def price_lines(
    lines: Sequence[Mapping[str, Any]], discount_cents: int, tax_cents: int, currency: str
) -> list[OrderLine]:
    """Adds `paid_cents` to each validated line, unless the source has supplied it for all of them."""
    if not all("paid_cents" in line for line in lines):
        prices = [line["unit_cents"] * line["quantity"] for line in lines]
        weights = prices if any(prices) else [line["quantity"] for line in lines]
        shares = allocate_cents(max(sum(prices) - discount_cents + tax_cents, 0), weights, currency)
        lines = [{**line, "paid_cents": paid_cents} for line, paid_cents in zip(lines, shares, strict=True)]
    return cast(list[OrderLine], lines)


@dataclass
class UnitBalance:
    """The units of one SKU that the customer still has, and what was paid for them."""

    name: str
    currency: str
    unit_cents: int
    quantity: int = 0
    paid_cents: int = 0
    final_sale: bool = False

    def price_units(self, quantity: int) -> int:
        """The last unit gets the rounding remainder, so any sequence of returns sums to exactly the amount paid."""
        return allocate_cents(self.paid_cents, [quantity, self.quantity - quantity], self.currency)[0]

    def remove_units(self, quantity: int, paid_cents: int) -> None:
        self.quantity = max(self.quantity - quantity, 0)
        self.paid_cents = max(self.paid_cents - paid_cents, 0)


def group_units_by_sku(lines: list[OrderLine], currency: str) -> dict[str, UnitBalance]:
    balances: dict[str, UnitBalance] = {}
    for line in lines:
        balance = balances.setdefault(line["sku"], UnitBalance(line["name"], currency, line["unit_cents"]))
        balance.quantity += line["quantity"]
        balance.paid_cents += line["paid_cents"]
        balance.final_sale |= line["final_sale"]
    return balances
