import pytest

from support_agent.shop.selectors.orders import find_order


def test_find_order_loads_the_order_and_its_customer_in_one_query(harness, django_assert_num_queries):
    harness.create_order(number="A-1842", email="ada@example.org")

    with django_assert_num_queries(1):
        assert find_order("A-1842").customer.email == "ada@example.org"


@pytest.mark.parametrize("number", ["A-1843", "a1842", "A-1842\x00"])
def test_find_order_returns_none_unless_the_number_matches_exactly(harness, number):
    harness.create_order(number="A-1842")

    assert find_order(number) is None
