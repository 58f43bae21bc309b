import re
from typing import Literal

import pytest
from pydantic import Field

from approvals.models import Action
from support_agent.core.schemas import Schema
from support_agent.shop.models import Product, Variant
from support_agent.tools.base import ActionTool, OrderArgs, Preview, shop_step
from support_agent.tools.registry import TOOLS, register
from tests.support.harness import build_line

ADDRESS = {"address.name": "Ada", "address.line1": "1 New Road", "address.city": "York", "address.country": "gb"}


def build_form_url(chat, order, tool):
    return f"/dashboard/chats/{chat.id}/raise/?order={order['number'].lower()}&what={tool}"


def build_item_fields(prefix, sku, quantity):
    return {f"{prefix}.sku": sku, f"{prefix}.quantity": quantity}


def prefix_arguments(fields):
    return {f"args.{name}": value for name, value in fields.items()}


@pytest.mark.parametrize(
    ("tool", "status", "fields", "cents"),
    [
        ("issue_refund", "delivered", {"amount_cents": "12,50", "reason": "damaged"}, 1250),
        ("issue_store_credit", "delivered", {"amount_cents": "$12.5", "reason": "other"}, 1250),
        ("cancel_order", "unshipped", {"reason": "other"}, 12000),
        ("change_address", "unshipped", ADDRESS, 0),
        (
            "return_items",
            "delivered",
            build_item_fields("items.0", "small", 1) | build_item_fields("items.2", "hat", 1),
            7000,
        ),
        ("exchange_items", "delivered", build_item_fields("swaps.0", "small", 2) | {"swaps.0.new_sku": "large"}, 2000),
    ],
)
def test_every_action_tool_has_a_form_that_raises_it(harness, sam, tool, status, fields, cents):
    product = Product.objects.create(id="coat", name="Coat")
    for sku, price in (("small", 5000), ("large", 4000)):
        Variant.objects.create(sku=sku, product=product, unit_cents=price, currency="USD", available=True)
    order = harness.create_order(build_line("small", 5000, 2), build_line("hat", 2000), status=status)
    chat = harness.start_chat(order)
    url = build_form_url(chat, order, tool)
    assert set(prefix_arguments(fields)) <= set(re.findall(r'name="(args\.[^"]+)"', sam.get_html(url)))

    redirect_url = sam.submit_form(url, "raise", **prefix_arguments(fields))

    [card] = chat.get_conversation()["actions"]
    assert (card["tool"], card["state"], card["amount_cents"]) == (tool, "awaiting_customer", cents)
    assert redirect_url == sam.get_url(card)


@pytest.mark.parametrize(
    ("tool", "status", "fields", "expected_error"),
    [
        ("issue_refund", "delivered", {"amount_cents": "1,000", "reason": "damaged"}, "thousands separator"),
        ("issue_refund", "delivered", {"amount_cents": "0", "reason": "damaged"}, "greater than 0"),
        ("issue_refund", "delivered", {"amount_cents": "80", "reason": "damaged"}, "$79.00 left to refund"),
        ("cancel_order", "shipped", {"reason": "other"}, "This order is shipped"),
        ("change_address", "unshipped", ADDRESS | {"address.country": "England"}, "should match"),
        ("return_items", "delivered", build_item_fields("items.0", "lamp", 1) | {"items.1.sku": "lamp"}, "quantity"),
    ],
)
def test_an_error_is_shown_and_the_form_keeps_its_input(harness, sam, tool, status, fields, expected_error):
    order = harness.create_order(status=status)
    response = sam.post(build_form_url(harness.start_chat(order), order, tool), "raise", **prefix_arguments(fields))

    assert expected_error in sam.extract_errors(response)
    assert all(f'value="{value}"' in response.text for value in fields.values())
    assert not Action.objects.exists()


def test_another_customers_order_gets_no_form(harness, sam):
    url = build_form_url(harness.start_chat(harness.create_order()), harness.create_order(), "issue_refund")

    assert "no order with that number" in sam.get_text(url)
    assert sam.submit_expecting_error(url, "raise", **prefix_arguments({"amount_cents": "5", "reason": "other"}))
    assert not Action.objects.exists()


class Card(Schema):
    message: str


class GiftWrap(ActionTool):
    name, title, description = "gift_wrap", "Gift wrapping", "Wraps an order."

    class Args(OrderArgs):
        paper: Literal["red", "plain_brown"]
        ribbon: bool
        layers: int = Field(1, ge=1)
        card: Card | None = None
        stickers: list[str] = []
        extras: dict[str, int] = {}

    def preview(self, ledger, args):
        return Preview(f"Wrap order {ledger.order}", [shop_step("Wrap it")], rows=[("Paper", args.paper)])

    def receipt(self, action):
        return "Wrapped."


def test_a_custom_tool_needs_no_template_and_its_actions_render_after_it_is_unregistered(
    harness, sam, sue, monkeypatch
):
    monkeypatch.setitem(TOOLS, GiftWrap.name, None)  # makes monkeypatch remove the registration at teardown
    register(GiftWrap)
    order = harness.create_order()
    chat = harness.start_chat(order)
    fields = {"paper": "plain_brown", "ribbon": "False", "stickers.1": "star", "extras": '{"bow": 2}'}

    sam.submit_form(build_form_url(chat, order, "gift_wrap"), "raise", **prefix_arguments(fields))

    expected = {"paper": "plain_brown", "ribbon": False, "layers": 1, "card": None, "stickers": ["star"]}
    assert Action.objects.get().arguments == {"order_id": order["number"], "extras": {"bow": 2}, **expected}
    action = chat.confirm_action(chat.get_conversation()["actions"][0])
    assert "Paper plain_brown" in sue.get_text(action, "effect")
    assert sue.list_row_urls(tool="gift_wrap") == [sue.get_url(action)]

    monkeypatch.delitem(TOOLS, GiftWrap.name)
    assert "no longer installed" in sue.get_text(action, "votes")
    assert "no longer installed" in sue.submit_expecting_error(action, "approve")
