"""A return is opened in Shopify exactly once, and completed there when it is received or closed locally."""

import pytest

from approvals.models import Action
from support_agent.tools.services.returns import close_return, receive_return
from tests.integrations.shopify.fake import mutations
from tests.integrations.shopify.fake.records import build_line_item
from tests.integrations.shopify.merchant import build_return_call


@pytest.fixture
def order(merchant):
    merchant.harness.set_policy(return_address="1 Dock Road")
    mugs = build_line_item("mug", "20.00", 3, discount="6.00", tax="5.40")
    return merchant.create_order(mugs, build_line_item("book", "30.00"), delivered=True)


@pytest.fixture
def return_action(merchant, order):
    action = merchant.create_approved_action(order, build_return_call(order, mug=2))
    assert merchant.run_due_jobs(action) == "succeeded"
    return Action.objects.get(pk=action["id"])


def receive_and_approve(merchant, return_action, quantities=None):
    refund = receive_return(return_action, merchant.harness.sam.user, quantities)
    return merchant.approve_action({"id": str(refund.pk), "digest": refund.digest})


def get_return_states(order):
    """Each return's status, followed by `(quantity, processedQuantity)` for each of its lines."""
    return [
        (shopify_return["status"], *((line["quantity"], line["processedQuantity"]) for line in shopify_return["lines"]))
        for shopify_return in order.returns
    ]


@pytest.mark.parametrize("fault", [None, "lost_answer", "unavailable", "long_throttle"])
def test_a_received_return_is_processed_and_refunded_at_its_own_discount_and_tax(
    merchant, store, order, return_action, fault
):
    assert (get_return_states(order), order.refunded_amounts) == ([("OPEN", (2, 0))], [])
    store.inject_fault("ProcessReturn", fault)

    assert merchant.run_due_jobs(receive_and_approve(merchant, return_action)) == "succeeded"
    merchant.run_due_jobs(minutes=5)

    assert get_return_states(order) == [("CLOSED", (2, 2))]
    assert order.refunded_amounts == ["39.60"]
    assert merchant.get_follow_up_summaries() == []


def test_the_remaining_units_can_still_be_returned(merchant, order, return_action):
    merchant.run_due_jobs(receive_and_approve(merchant, return_action))
    chat = merchant.start_chat(merchant.sync_order(order))

    assert chat.get_tool_error(build_return_call(order, mug=2)) == "QUANTITY_EXCEEDS_RETURNABLE"
    assert chat.propose_action(build_return_call(order, mug=1))["amount_cents"] == 19_80


def test_only_received_units_are_processed(merchant, order, return_action):
    merchant.run_due_jobs(receive_and_approve(merchant, return_action, {"mug": 1}))

    assert (get_return_states(order), order.refunded_amounts) == ([("CLOSED", (2, 1))], ["19.80"])


def test_a_return_closed_without_receipt_is_cancelled(merchant, order, return_action):
    close_return(return_action, merchant.harness.sam.user, "Nothing came.")
    merchant.run_due_jobs()

    assert get_return_states(order) == [("CANCELED", (2, 0))]
    assert order.refunded_amounts == []
    assert merchant.get_follow_up_summaries() == []


def test_a_rejected_return_completion_opens_a_follow_up_and_is_still_refunded(merchant, store, order, return_action):
    store.inject_fault("ProcessReturn", "rejected")
    refund = receive_and_approve(merchant, return_action)

    assert (merchant.run_due_jobs(refund), order.refunded_amounts) == ("succeeded", ["39.60"])
    assert "Close it there, with no refund" in merchant.get_follow_up_summaries()[0]


def test_a_return_that_staff_refunded_in_shopify_is_not_paid_again(merchant, store, order, return_action):
    [shopify_return] = order.returns
    received_lines = [{"id": shopify_return["lines"][0]["id"], "quantity": 2}]
    mutations.returnProcess(store, {"returnId": shopify_return["id"], "returnLineItems": received_lines})
    order.add_refund("39.60")
    merchant.sync_order(order)
    refund = receive_and_approve(merchant, return_action)

    assert (merchant.run_due_jobs(refund), order.refunded_amounts) == ("pending", ["39.60"])
    assert "refunded in Shopify while this return was open" in merchant.get_follow_up_summaries()[0]


@pytest.mark.parametrize("fault", ["lost_answer", "internal_error", "unavailable", "long_throttle", "throttled"])
def test_an_unknown_outcome_opens_one_return(merchant, store, order, fault):
    store.inject_fault("OpenReturn", fault)
    action = merchant.create_approved_action(order, build_return_call(order, mug=1))
    merchant.run_due_jobs()

    assert (merchant.run_due_jobs(action, minutes=5), get_return_states(order)) == ("succeeded", [("OPEN", (1, 0))])


def test_a_request_that_may_still_be_in_flight_is_not_resent(merchant, store, order):
    store.inject_fault("OpenReturn", "delayed")
    action = merchant.create_approved_action(order, build_return_call(order, mug=1))
    merchant.run_due_jobs()
    assert merchant.run_due_jobs(action, seconds=30) == "unknown"

    store.execute_delayed_operations()

    assert (merchant.run_due_jobs(action, minutes=5), get_return_states(order)) == ("succeeded", [("OPEN", (1, 0))])


def test_units_are_found_across_fulfillments_and_pages(merchant, store):
    order = store.create_order(mugs := build_line_item("mug", "2.00", 30))
    for _ in range(30):
        order.add_delivery((mugs, 1))
    merchant.sync_order(order)
    action = merchant.create_approved_action(order, build_return_call(order, mug=28))

    assert merchant.run_due_jobs(action) == "succeeded"
    assert get_return_states(order) == [("OPEN", *[(1, 0)] * 28)]


def test_units_that_are_in_another_shopify_return_fail_the_action(merchant, store, order):
    item = {"fulfillmentLineItemId": order["fulfillments"][0]["items"][1]["id"], "quantity": 1, "returnReasonNote": ""}
    mutations.returnCreate(store, {"orderId": order["id"], "returnLineItems": [item]})
    action = merchant.create_approved_action(order, build_return_call(order, book=1))

    assert (merchant.run_due_jobs(action), len(order.returns)) == ("failed", 1)
