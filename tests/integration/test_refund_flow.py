from tests.support.harness import assert_ok, build_line, build_refund_call
from tests.support.model import build_tool_use


def test_a_duplicate_charge_is_refunded_from_one_payment_and_the_order_stays_paid(harness):
    order = harness.create_order(build_line("lamp", 7900), times_charged=2)
    chat = harness.start_chat(order)

    action = chat.propose_action(build_refund_call(order, 7900, "duplicate_charge"))
    harness.run_due_jobs()
    assert (harness.get_state(action), harness.get_refunded_amounts(order)) == ("awaiting_customer", [])

    assert chat.confirm_action(action)["state"] == "approved"
    harness.run_due_jobs()
    assert (harness.get_state(action), harness.get_refunded_amounts(order)) == ("succeeded", [7900])
    stored = harness.get_order(order)
    assert stored["status"] == "delivered"
    assert [payment["refunded_cents"] for payment in stored["payments"]] == [0, 7900]
    assert "$79.00 has been refunded" in chat.get_messages("system")[-1]


def test_a_large_refund_waits_for_a_supervisor_while_the_conversation_continues(harness):
    order = harness.create_order(build_line("desk", 45000))
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, 45000))

    result = chat.call_tool(build_tool_use("get_order", order_id=order["number"]))
    assert result["order"]["open_requests"][0]["id"] == action["id"]
    harness.run_due_jobs()
    assert (harness.get_state(action), harness.get_refunded_amounts(order)) == ("awaiting_approval", [])

    assert assert_ok(harness.sam.submit_decision("approve", action))["state"] == "approved"
    harness.run_due_jobs()
    assert (harness.get_state(action), harness.get_refunded_amounts(order)) == ("succeeded", [45000])


def test_later_turns_never_run_a_paid_refund_again(harness):
    order = harness.create_order(build_line("mug", 4000, 3))
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, 4000))
    harness.run_due_jobs()

    chat.run_turn("When will my other parcel come?")
    harness.run_due_jobs()

    assert harness.get_refunded_amounts(order) == [4000]
    assert f"Request {action['id']} (issue_refund) is now succeeded" in str(harness.model.requests[-1]["messages"])


def test_yen_have_no_decimals(harness):
    order = harness.create_order(build_line("fan", 3000), currency="JPY")
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, 300))

    assert action["state"] == "awaiting_approval"  # no limits are set for JPY
    assert harness.approve_and_execute(action) == "succeeded"
    assert harness.get_refunded_amounts(order) == [300]
    assert "¥300 has been refunded" in chat.get_messages("system")[-1]
