import pytest

from support_agent.policy.models import Article
from tests.support.harness import assert_ok, build_line
from tests.support.model import build_tool_use


@pytest.mark.parametrize("number", ["A-1842", "#a-1842", " A-1842 ", "a 1842", "Ａ－１８４２", "A–1842"])
def test_get_order_normalizes_the_order_number(harness, number):
    chat = harness.start_chat(harness.create_order(number="A-1842"))
    assert chat.call_tool(build_tool_use("get_order", order_id=number))["order"]["order_id"] == "A-1842"


def test_numbers_that_differ_only_in_punctuation_are_not_confused(harness):
    chat = harness.start_chat(harness.create_order(number="1-23", email="ada@example.org"))
    harness.create_order(number="12-3", email="ada@example.org")

    assert chat.call_tool(build_tool_use("get_order", order_id="#12-3"))["order"]["order_id"] == "12-3"
    assert chat.get_tool_error(build_tool_use("get_order", order_id="123")) == "ORDER_NOT_FOUND"


def test_another_customers_order_is_indistinguishable_from_a_missing_one(harness):
    own_order, other_order = harness.create_order(), harness.create_order()
    chat = harness.start_chat(own_order)

    other_result = chat.call_tool(build_tool_use("get_order", order_id=other_order["number"]))
    assert other_result == chat.call_tool(build_tool_use("get_order", order_id="Z-0"))
    summaries = chat.call_tool(build_tool_use("list_orders"))["orders"]
    assert [summary["order_id"] for summary in summaries] == [own_order["number"]]


def test_get_order_returns_the_shipments_and_the_last_update_time(harness):
    shipment = {"carrier": "DHL", "tracking_number": "JD01", "expected_at": "2027-01-05T12:00:00Z"}
    order = harness.create_order(
        status="shipped", shipments=[shipment], updated_at="2027-01-01T09:30:00+01:00", note="Ring"
    )

    details = harness.start_chat(order).call_tool(build_tool_use("get_order", order_id=order["number"]))["order"]

    assert details["status"] == "shipped"
    assert details["shipments"] == [shipment]
    assert details["last_updated_at"] == "2027-01-01T08:30Z"
    assert details["untrusted_text"]["note"] == "Ring"


def test_a_product_is_found_by_its_id_or_by_a_sku(harness):
    variant = {"sku": "tee-m", "options": {"size": "M"}, "unit_cents": 2000, "currency": "USD", "available": True}
    assert_ok(harness.shop.post("/products", {"id": "tee", "name": "T-shirt", "variants": [variant]}))
    chat = harness.start_chat(harness.create_order(build_line("tee-m", 2000)))

    for product_id in ("tee", "tee-m"):
        assert chat.call_tool(build_tool_use("get_product", product_id=product_id))["product"]["variants"] == [variant]
    assert chat.get_tool_error(build_tool_use("get_product", product_id="hat")) == "PRODUCT_NOT_FOUND"


def test_search_policy_returns_passages_with_their_source_or_suggests_escalation(harness):
    Article.objects.create(title="Warranty", body="Lamps have a two-year warranty.\n\nBulbs are not covered.")
    chat = harness.start_chat(harness.create_order())

    top_passage = chat.call_tool(build_tool_use("search_policy", query="lamp warranty"))["passages"][0]
    assert (top_passage["source"], top_passage["text"]) == ("Warranty", "Lamps have a two-year warranty.")
    empty_result = chat.call_tool(build_tool_use("search_policy", query="gift wrapping"))
    assert (empty_result["passages"], "offer a person" in empty_result["suggested_action"]) == ([], True)
