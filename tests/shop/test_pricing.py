from hypothesis import given
from hypothesis import strategies as st

from support_agent.core.money import get_amount_increment
from support_agent.shop.pricing import group_units_by_sku, price_lines
from tests.support.harness import build_line


@given(
    lines=st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 9999), st.integers(1, 7)), min_size=1, max_size=5),
    percent_off=st.integers(0, 100),
    tax=st.integers(0, 999),
    currency=st.sampled_from(["USD", "JPY", "ISK", "KWD"]),
    rng=st.randoms(),
)
def test_returns_in_any_sequence_sum_to_exactly_the_amount_paid(lines, percent_off, tax, currency, rng):
    increment = get_amount_increment(currency)
    lines = [build_line(sku, cents * increment, quantity, final_sale=False) for sku, cents, quantity in lines]
    subtotal = sum(line["unit_cents"] * line["quantity"] for line in lines)
    discount = subtotal * percent_off // 100 // increment * increment
    balances = group_units_by_sku(price_lines(lines, discount, tax * increment, currency), currency)
    refunds = []

    while remaining := [balance for balance in balances.values() if balance.quantity]:
        balance = rng.choice(remaining)
        quantity = rng.randint(1, balance.quantity)
        refunds.append(balance.price_units(quantity))
        balance.remove_units(quantity, refunds[-1])

    assert sum(refunds) == subtotal - discount + tax * increment
    assert all(cents >= 0 and cents % increment == 0 for cents in refunds)
