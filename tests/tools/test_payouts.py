import pytest

from tests.support.harness import assert_ok, build_line, build_refund_call
from tests.support.model import build_tool_use


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"amount_cents": 0}, "INVALID_ARGUMENTS"),
        ({"amount_cents": "500"}, "INVALID_ARGUMENTS"),
        ({"amount_cents": 5.5}, "INVALID_ARGUMENTS"),
        ({"amount_cents": True}, "INVALID_ARGUMENTS"),
        ({"amount_cents": 10**30}, "INVALID_ARGUMENTS"),
        ({"order_id": "A\x00"}, "INVALID_ARGUMENTS"),
        ({"reason": "goodwill"}, "INVALID_ARGUMENTS"),
        ({"approved": True}, "INVALID_ARGUMENTS"),
        ({"amount_cents": 7901}, "AMOUNT_EXCEEDS_REFUNDABLE"),
        ({"currency": "EUR"}, "CURRENCY_MISMATCH"),
        ({"reason": "duplicate_charge"}, "NOT_A_DUPLICATE"),
    ],
)
def test_an_invalid_refund_call_returns_an_error_code_and_creates_no_action(harness, changes, code):
    order = harness.create_order()
    chat, call = harness.start_chat(order), build_refund_call(order, 500)
    call["input"] |= changes

    assert chat.get_tool_error(call) == code
    assert chat.get_conversation()["actions"] == []


def test_reason_and_currency_are_case_insensitive(harness):
    order = harness.create_order()
    call = build_refund_call(order, 500, "Damaged", currency="usd")
    assert harness.start_chat(order).propose_and_confirm(call)["state"] == "approved"


def test_a_duplicate_is_refunded_only_up_to_the_surplus_and_only_once(harness):
    order = harness.create_order(build_line("lamp", 3000), times_charged=2)
    chat = harness.start_chat(order)

    assert chat.get_tool_error(build_refund_call(order, 3001, "duplicate_charge")) == "NOT_A_DUPLICATE"
    action = chat.propose_and_confirm(build_refund_call(order, 3000, "duplicate_charge"))
    assert harness.approve_and_execute(action) == "succeeded"
    assert chat.get_tool_error(build_refund_call(order, 1, "duplicate_charge")) == "NOT_A_DUPLICATE"


@pytest.mark.parametrize("charges", [[4000, 3900], [9000]], ids=["paid in two parts", "one payment with a tip"])
def test_split_payments_and_overpayments_are_not_duplicate_charges(harness, charges):
    order = harness.create_order(build_line("lamp", 7900), charges=charges)
    call = build_refund_call(order, 1000, "duplicate_charge")
    assert harness.start_chat(order).get_tool_error(call) == "NOT_A_DUPLICATE"


def test_an_unshipped_order_allows_a_payout_only_for_a_duplicate_charge(harness):
    order = harness.create_order(status="unshipped", times_charged=2)
    chat = harness.start_chat(order)

    assert chat.get_tool_error(build_refund_call(order, 500, "other")) == "WRONG_ORDER_STATE"
    assert chat.get_tool_error(build_refund_call(order, 500, "other", "issue_store_credit")) == "WRONG_ORDER_STATE"
    action = chat.propose_and_confirm(build_refund_call(order, 7900, "duplicate_charge"))
    assert harness.approve_and_execute(action) == "succeeded"
    assert harness.get_order(order)["status"] == "unshipped"


def test_a_refund_is_split_when_no_single_payment_covers_it(harness):
    order = harness.create_order(build_line("desk", 10000), charges=[6000, 4000])
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 7000))
    assert harness.approve_and_execute(action) == "succeeded"
    assert harness.get_refunded_amounts(order) == [3000, 4000]


def test_store_credit_is_sent_to_the_shop_and_reduces_the_refundable_balance(harness):
    order = harness.create_order(build_line("lamp", 8000))
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, 5000, tool="issue_store_credit"))

    assert harness.approve_and_execute(action) == "succeeded"

    assert [(call["tool"], call["amount_cents"]) for call in harness.endpoint.calls] == [("issue_store_credit", 5000)]
    assert harness.get_refunded_amounts(order) == []
    assert "$50.00 of store credit" in chat.get_messages("system")[-1]
    assert chat.get_tool_error(build_refund_call(order, 3001)) == "AMOUNT_EXCEEDS_REFUNDABLE"


def test_a_confirmed_action_reserves_its_amount_until_it_is_withdrawn(harness):
    order = harness.create_order(build_line("desk", 50000))
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, 45000))

    assert chat.get_tool_error(build_refund_call(order, 6000)) == "AMOUNT_EXCEEDS_REFUNDABLE"
    assert_ok(chat.submit_decision("withdraw", action))
    assert chat.get_tool_error(build_refund_call(order, 50000)) is None


def test_confirming_more_than_the_balance_makes_the_action_stale_and_reports_the_balance(harness):
    order = harness.create_order(build_line("desk", 10000))
    first_chat, second_chat = harness.start_chat(order), harness.start_chat(order)
    first_action = first_chat.propose_action(build_refund_call(order, 7000))
    second_action = second_chat.propose_action(build_refund_call(order, 7000, "other"))

    first_chat.confirm_action(first_action)
    assert second_chat.confirm_action(second_action)["state"] == "stale"
    assert "$30.00 left" in second_chat.get_messages("system")[-1]


def test_the_idempotency_key_deduplicates_repeated_calls(harness):
    order = harness.create_order(build_line("mug", 1000, 5))
    chat = harness.start_chat(order)
    action = chat.propose_action(build_refund_call(order, 1000, idempotency_key="a"))
    assert chat.propose_action(build_refund_call(order, 1000, idempotency_key="b"))["id"] == action["id"]
    harness.approve_and_execute(chat.confirm_action(action))

    for key in "ab":
        assert chat.propose_action(build_refund_call(order, 1000, idempotency_key=key))["id"] == action["id"]
    assert chat.get_tool_error(build_refund_call(order, 999, idempotency_key="a")) == "KEY_REUSED"
    assert harness.get_refunded_amounts(order) == [1000]


def test_an_open_action_moves_to_the_conversation_that_repeats_it(harness):
    order = harness.create_order()
    action = harness.start_chat(order).propose_action(build_refund_call(order, 500))
    new_chat = harness.start_chat(order)

    assert harness.approve_and_execute(new_chat.propose_and_confirm(build_refund_call(order, 500))) == "succeeded"
    assert [listed_action["id"] for listed_action in new_chat.get_conversation()["actions"]] == [action["id"]]
    assert "$5.00 has been refunded" in new_chat.get_messages("system")[-1]


def test_an_orders_new_owner_cannot_reuse_the_previous_owners_action(harness):
    order = harness.create_order()
    old_action = harness.start_chat(order).propose_action(build_refund_call(order, 500, idempotency_key="a"))
    reassigned_order = order | {"customer": {"email": "new@example.org", "name": "New"}}
    harness.update_order(reassigned_order)

    assert harness.get_state(old_action) == "stale"
    new_action = harness.start_chat(reassigned_order).propose_action(build_refund_call(order, 500, idempotency_key="a"))
    assert new_action["id"] != old_action["id"]


def test_the_model_cannot_call_refund_return(harness):
    order = harness.create_order()
    call = build_tool_use("refund_return", order_id=order["number"], amount_cents=500, reference="R-1", items="Lamp")
    assert harness.start_chat(order).get_tool_error(call) == "UNKNOWN_TOOL"


def test_an_amount_must_be_a_multiple_of_the_currency_increment(harness):
    order = harness.create_order(build_line("wool", 500_000), currency="ISK")
    assert harness.start_chat(order).get_tool_error(build_refund_call(order, 150)) == "INVALID_ARGUMENTS"
