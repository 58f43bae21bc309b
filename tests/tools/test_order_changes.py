import pytest

from approvals.models import Action
from approvals.services.outcomes import complete_manual_step
from tests.support.harness import DEFAULT_ADDRESS, assert_ok, build_line, build_refund_call, compute_order_total
from tests.support.model import build_tool_use

NEW_ADDRESS = DEFAULT_ADDRESS | {"line1": "9 Elm Street"}


def build_cancel_call(order):
    return build_tool_use("cancel_order", order_id=order["number"], reason="no_longer_needed")


def build_address_call(order, **changes):
    return build_tool_use("change_address", order_id=order["number"], address=NEW_ADDRESS | changes)


def build_exchange_call(order, new_sku, quantity=1):
    swaps = [{"sku": "tee-m", "new_sku": new_sku, "quantity": quantity}]
    return build_tool_use("exchange_items", order_id=order["number"], swaps=swaps)


@pytest.fixture
def products(harness):
    prices = {"tee-m": 2000, "tee-s": 1500, "tee-xl": 2600, "tee-gone": 2000}
    variants = [
        {
            "sku": sku,
            "options": {"size": sku[4:]},
            "unit_cents": cents,
            "currency": "USD",
            "available": sku != "tee-gone",
        }
        for sku, cents in prices.items()
    ]
    hat = {"id": "hat", "name": "Hat", "variants": [variants[0] | {"sku": "hat"}]}
    assert_ok(harness.shop.post("/products", [{"id": "tee", "name": "T-shirt", "variants": variants}, hat]))


def test_a_cancellation_holds_the_order_and_refunds_in_full_after_the_shop_step_succeeds(harness):
    order = harness.create_order(build_line("mug", 2000), status="unshipped", shipping_cents=500, tax_cents=160)
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_cancel_call(order))
    assert (action["state"], harness.get_order(order)["hold"]) == ("awaiting_approval", True)
    refunds_at_shop_call = []
    harness.endpoint.statuses.append(lambda: refunds_at_shop_call.append(harness.get_refunded_amounts(order)) or 200)

    assert harness.approve_and_execute(action) == "succeeded"

    assert (refunds_at_shop_call, harness.get_refunded_amounts(order)) == ([[]], [2660])
    assert (harness.get_order(order)["status"], harness.get_order(order)["hold"]) == ("cancelled", False)
    assert "has been cancelled. $26.60 has been refunded" in chat.get_messages("system")[-1]


def test_nothing_is_refunded_when_the_shop_step_fails(harness):
    order = harness.create_order(status="unshipped")
    harness.endpoint.statuses.append(409)

    assert (
        harness.approve_and_execute(harness.start_chat(order).propose_and_confirm(build_cancel_call(order))) == "failed"
    )
    assert harness.get_refunded_amounts(order) == []
    assert harness.get_order(order)["status"] == "unshipped"
    assert harness.get_open_follow_up_kinds() == ["failed"]


def test_without_an_endpoint_a_change_is_pending_until_staff_complete_it_manually(harness, settings):
    settings.SHOP_ENDPOINT_URL = ""
    order = harness.create_order(status="unshipped")
    action = harness.start_chat(order).propose_and_confirm(build_cancel_call(order))

    assert (harness.approve_and_execute(action), harness.get_open_follow_up_kinds()) == ("pending", ["by_hand"])
    assert (harness.get_refunded_amounts(order), harness.get_order(order)["status"]) == ([], "unshipped")

    complete_manual_step(Action.objects.get(), 0, harness.sam.user, succeeded=True, note="Cancelled in the till")
    harness.run_due_jobs()
    assert harness.get_state(action) == "succeeded"
    assert harness.get_refunded_amounts(order) == [7900]
    assert harness.get_open_follow_up_kinds() == []


def test_a_cancellation_and_a_reserved_duplicate_refund_sum_to_the_amount_paid(harness):
    order = harness.create_order(build_line("desk", 45000), status="unshipped", times_charged=2)
    chat = harness.start_chat(order)
    duplicate = chat.propose_and_confirm(build_refund_call(order, 45000, "duplicate_charge"))
    cancellation = chat.propose_and_confirm(build_cancel_call(order))

    assert harness.approve_and_execute(cancellation) == "succeeded"
    assert harness.approve_and_execute(duplicate) == "succeeded"
    assert harness.get_refunded_amounts(order) == [45000, 45000]


@pytest.mark.parametrize("build_call", [build_cancel_call, build_address_call])
def test_a_shipped_order_cannot_be_changed(harness, build_call):
    order = harness.create_order(status="shipped")
    assert harness.start_chat(order).get_tool_error(build_call(order)) == "WRONG_ORDER_STATE"


def test_the_stored_address_changes_only_after_the_shop_step_succeeds(harness):
    order = harness.create_order(status="unshipped")
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_address_call(order))
    assert harness.get_order(order)["shipping_address"]["line1"] == "12 Mill Lane"
    assert chat.get_tool_error(build_address_call(order, line1="1 Other Road")) == "CHANGE_IN_PROGRESS"

    assert harness.approve_and_execute(action) == "succeeded"
    assert harness.get_order(order)["shipping_address"]["line1"] == "9 Elm Street"
    assert harness.endpoint.applied_changes[action["id"]]["arguments"]["address"]["line1"] == "9 Elm Street"


def test_an_approved_change_becomes_stale_and_is_escalated_when_the_order_ships(harness):
    order = harness.create_order(status="unshipped")
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_address_call(order))
    assert_ok(harness.sam.submit_decision("approve", action))

    harness.update_order(order, status="shipped")
    harness.run_due_jobs()

    assert harness.get_state(action) == "stale"
    assert harness.endpoint.calls == []
    assert chat.get_conversation()["needs_human"] is True


def test_an_exchange_before_shipping_rewrites_the_lines_and_refunds_the_difference(harness, products):
    order = harness.create_order(
        build_line("tee-m", 2000, 3), build_line("hat", 4000), status="unshipped", discount_cents=1000, tax_cents=500
    )
    action = harness.start_chat(order).propose_and_confirm(build_exchange_call(order, "tee-s"))
    assert (action["state"], action["amount_cents"]) == ("awaiting_approval", 1900 - 1500)

    assert harness.approve_and_execute(action) == "succeeded"

    stored_order = harness.get_order(order)
    assert [(line["sku"], line["quantity"]) for line in stored_order["lines"]] == [
        ("tee-m", 2),
        ("hat", 1),
        ("tee-s", 1),
    ]
    assert harness.get_refunded_amounts(order) == [400]
    assert compute_order_total(stored_order) == compute_order_total(order) - 400


def test_after_an_exchange_each_returned_item_is_priced_at_the_amount_paid_for_it(harness, products):
    order = harness.create_order(
        build_line("tee-m", 2000), build_line("hat", 4000), status="unshipped", discount_cents=600
    )
    chat = harness.start_chat(order)
    harness.approve_and_execute(chat.propose_and_confirm(build_exchange_call(order, "tee-s")))
    harness.update_order(harness.get_order(order), status="delivered", delivered_at=order["placed_at"])

    return_calls = [
        build_tool_use("return_items", order_id=order["number"], items=[{"sku": sku, "quantity": 1}])
        for sku in ("tee-s", "hat")
    ]
    assert [chat.propose_and_confirm(call)["amount_cents"] for call in return_calls] == [1500, 3600]


def test_an_amount_owed_is_sent_to_the_shop_and_no_card_is_charged(harness, products):
    order = harness.create_order(build_line("tee-m", 2000), status="unshipped")
    chat = harness.start_chat(order)

    assert harness.approve_and_execute(chat.propose_and_confirm(build_exchange_call(order, "tee-xl"))) == "succeeded"
    assert (harness.endpoint.calls[0]["amount_cents"], harness.get_refunded_amounts(order)) == (-600, [])
    assert "will ask you for the difference of $6.00" in chat.get_messages("system")[-1]


@pytest.mark.parametrize(("new_sku", "expected_refunds"), [("tee-s", [500]), ("tee-xl", [])])
def test_an_exchange_after_delivery_pays_any_difference_when_the_goods_arrive(
    harness, products, new_sku, expected_refunds
):
    order = harness.create_order(build_line("tee-m", 2000))
    action = harness.start_chat(order).propose_and_confirm(build_exchange_call(order, new_sku))
    assert (harness.approve_and_execute(action), harness.get_refunded_amounts(order)) == ("succeeded", [])

    assert harness.approve_and_execute(assert_ok(harness.shop.post(f"/returns/{action['id']}/receive"))) == "succeeded"
    assert harness.get_refunded_amounts(order) == expected_refunds


def test_refunding_an_exchange_surcharge_as_a_duplicate_charge_needs_approval(harness, products):
    order = harness.create_order(build_line("tee-m", 2000))
    chat = harness.start_chat(order)
    harness.approve_and_execute(chat.propose_and_confirm(build_exchange_call(order, "tee-xl")))
    extra_payment = {"provider": "stripe", "reference": harness.provider.charge(600)["id"], "amount_cents": 600}
    harness.update_order(order, payments=[*order["payments"], extra_payment])

    assert chat.propose_and_confirm(build_refund_call(order, 600, "duplicate_charge"))["state"] == "awaiting_approval"


@pytest.mark.parametrize(
    ("new_sku", "quantity", "code"),
    [("tee-gone", 1, "ITEM_UNAVAILABLE"), ("hat", 1, "ITEM_UNAVAILABLE"), ("tee-s", 2, "QUANTITY_EXCEEDS_RETURNABLE")],
)
def test_an_exchange_is_limited_to_available_variants_of_the_product_and_the_quantity_bought(
    harness, products, new_sku, quantity, code
):
    order = harness.create_order(build_line("tee-m", 2000))
    assert harness.start_chat(order).get_tool_error(build_exchange_call(order, new_sku, quantity)) == code


def test_an_exchange_becomes_stale_if_the_replacement_price_changes_before_approval(harness, products):
    order = harness.create_order(build_line("tee-m", 2000), status="unshipped")
    action = harness.start_chat(order).propose_and_confirm(build_exchange_call(order, "tee-s"))
    variants = [{"sku": sku, "unit_cents": 1800, "currency": "USD"} for sku in ("tee-m", "tee-s")]
    assert_ok(harness.shop.post("/products", {"id": "tee", "name": "T-shirt", "variants": variants}))

    assert (harness.approve_and_execute(action), harness.endpoint.calls) == ("stale", [])
