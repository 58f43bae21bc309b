from tests.support.harness import assert_ok, build_line, build_refund_call, run_concurrently
from tests.support.model import build_tool_use


def build_return_call(order, **quantities):
    items = [{"sku": sku, "quantity": quantity} for sku, quantity in quantities.items()]
    return build_tool_use("return_items", order_id=order["number"], items=items)


def post_receive(harness, action, body=None):
    return harness.shop.post(f"/returns/{action['id']}/receive", body)


def test_a_return_is_priced_from_the_amount_paid_and_previews_the_breakdown(harness):
    order = harness.create_order(
        build_line("coat", 6000), build_line("hat", 4000), discount_cents=2000, tax_cents=800, shipping_cents=500
    )
    action = harness.start_chat(order).propose_action(build_return_call(order, hat=1))

    assert action["amount_cents"] == 3520
    assert action["preview"]["rows"] == [
        ["1 × Hat", "$40.00"],
        ["Share of discount and tax", "-$4.80"],
        ["Refund when the items arrive", "$35.20"],
    ]


def test_a_return_opens_with_no_supervisor_and_pays_once_when_the_goods_arrive(harness):
    harness.set_policy(return_address="Returns, 1 Dock Road")
    order = harness.create_order(build_line("lamp", 7900))
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_return_call(order, lamp=1))
    harness.run_due_jobs()
    assert harness.get_state(action) == "succeeded"
    assert harness.get_refunded_amounts(order) == []
    assert harness.get_open_follow_up_kinds() == ["return"]
    assert "to Returns, 1 Dock Road by " in chat.get_messages("system")[-1]
    assert f"R-{action['id'][:8].upper()}" in chat.get_messages("system")[-1]

    assert harness.shop  # creates the cached client before the threads use it
    refund_ids = run_concurrently(*[lambda: assert_ok(post_receive(harness, action))["id"]] * 3)
    harness.run_due_jobs()

    assert len(set(refund_ids)) == 1
    assert harness.get_refunded_amounts(order) == [7900]
    assert harness.get_open_follow_up_kinds() == []


def test_an_open_return_reserves_its_units_and_its_amount(harness):
    order = harness.create_order(build_line("mug", 1000, 2))
    chat = harness.start_chat(order)
    harness.approve_and_execute(chat.propose_and_confirm(build_return_call(order, mug=1)))

    assert chat.get_tool_error(build_return_call(order, mug=2)) == "QUANTITY_EXCEEDS_RETURNABLE"
    assert chat.get_tool_error(build_refund_call(order, 1001)) == "AMOUNT_EXCEEDS_REFUNDABLE"


def test_receiving_part_of_a_return_refunds_that_part_and_releases_the_rest(harness):
    order = harness.create_order(build_line("mug", 1000, 3), discount_cents=100)
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_return_call(order, mug=3))
    harness.run_due_jobs()

    assert post_receive(harness, action, {"items": [{"sku": "mug", "quantity": 4}]}).status_code == 409
    harness.approve_and_execute(assert_ok(post_receive(harness, action, {"items": [{"sku": "mug", "quantity": 1}]})))

    assert harness.get_refunded_amounts(order) == [966]
    assert chat.propose_action(build_return_call(order, mug=2))["amount_cents"] == 2900 - 966


def test_a_return_is_capped_at_the_refundable_balance(harness):
    order = harness.create_order(build_line("lamp", 8000))
    chat = harness.start_chat(order)
    harness.approve_and_execute(chat.propose_and_confirm(build_refund_call(order, 2000)))
    assert chat.propose_action(build_return_call(order, lamp=1))["amount_cents"] == 6000


def test_returning_a_final_sale_item_needs_approval(harness):
    order = harness.create_order(build_line("lamp", 500, final_sale=True))
    assert (
        harness.start_chat(order).propose_and_confirm(build_return_call(order, lamp=1))["state"] == "awaiting_approval"
    )


def test_a_return_refund_is_subject_to_the_limits_ignores_the_window_and_never_expires(harness):
    order = harness.create_order(build_line("desk", 45000), days_ago=29)
    action = harness.start_chat(order).propose_and_confirm(build_return_call(order, desk=1))
    harness.run_due_jobs()

    with harness.travel_forward(days=20):
        refund = assert_ok(post_receive(harness, action))
    assert refund["state"] == "awaiting_approval"
    with harness.travel_forward(days=400):
        harness.run_due_jobs()
        assert (harness.approve_and_execute(refund), harness.get_refunded_amounts(order)) == ("succeeded", [45000])


def test_only_an_opened_return_can_be_received(harness):
    order = harness.create_order()
    assert (
        post_receive(harness, harness.start_chat(order).propose_action(build_return_call(order, lamp=1))).status_code
        == 409
    )


def test_a_return_refund_cannot_be_withdrawn(harness):
    order = harness.create_order(build_line("desk", 450_00))
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_return_call(order, desk=1))
    harness.approve_and_execute(action)
    refund = assert_ok(post_receive(harness, action))

    assert chat.submit_decision("withdraw", refund).status_code == 409
    assert (harness.approve_and_execute(refund), harness.get_refunded_amounts(order)) == ("succeeded", [450_00])
