"""Cancellations and address changes."""

import pytest

from tests.integrations.shopify.fake.records import DEFAULT_ADDRESS, build_address, build_line_item, build_variant
from tests.integrations.shopify.merchant import build_address_call, build_cancel_call
from tests.support.model import build_tool_use

UNKNOWN_OUTCOME_FAULTS = ["lost_answer", "internal_error", "unavailable", "long_throttle"]


def test_a_cancellation_refunds_only_once_its_job_has_run(merchant, store):
    order = merchant.create_order(build_line_item("lamp", "70.00", tax="5.60"), shipping="4.40")
    action = merchant.create_approved_action(order, build_cancel_call(order))
    assert merchant.run_due_jobs(action) == "pending"
    assert merchant.run_due_jobs(action, minutes=10) == "pending"
    assert order.refunded_amounts == []

    store.run_jobs()
    merchant.sync_order(order)

    assert (merchant.run_due_jobs(action, hours=1), order.refunded_amounts) == ("succeeded", ["80.00"])
    stored_order = merchant.get_order(merchant.sync_order(order))
    assert stored_order["status"] == "cancelled"
    assert len(stored_order["lines"]) == 1
    assert store.mutation_counts["orderCancel"] == 1
    assert merchant.get_follow_up_summaries() == []


@pytest.mark.parametrize("fault", [*UNKNOWN_OUTCOME_FAULTS, "throttled"])
def test_a_cancellation_with_an_unknown_outcome_executes_once(merchant, store, fault):
    order = merchant.create_order()
    action = merchant.create_approved_action(order, build_cancel_call(order))
    store.inject_fault("CancelOrder", fault)
    store.inject_fault("CreateRefund", fault)

    merchant.run_due_jobs()
    merchant.run_due_jobs(seconds=30)  # a job may be running, invisible to the lookup
    for minutes in (5, 10, 20):
        store.run_jobs()
        state = merchant.run_due_jobs(action, minutes=minutes)

    assert (state, order.refunded_amounts, store.mutation_counts["orderCancel"]) == ("succeeded", ["79.00"], 1)


def test_a_job_that_finishes_without_cancelling_refunds_nothing(merchant, store):
    order = merchant.create_order()
    action = merchant.create_approved_action(order, build_cancel_call(order))
    merchant.run_due_jobs()
    store.jobs[0]["done"] = True

    assert merchant.run_due_jobs(action, seconds=30) == "pending"
    assert merchant.run_due_jobs(action, minutes=5) == "failed"
    assert order.refunded_amounts == []
    assert order.hold_owners == []
    assert merchant.harness.get_open_follow_up_kinds() == ["failed"]


def test_an_external_refund_while_the_job_runs_is_not_duplicated(merchant, store):
    order = merchant.create_order()
    action = merchant.create_approved_action(order, build_cancel_call(order))
    merchant.run_due_jobs()
    store.run_jobs()
    order.add_refund("50.00")

    assert (merchant.run_due_jobs(action, minutes=1), order.refunded_amounts) == ("pending", ["50.00"])
    assert merchant.harness.get_open_follow_up_kinds() == ["by_hand"]


@pytest.mark.parametrize(("is_captured", "follow_up_kinds"), [(False, []), (True, ["person"])])
def test_an_authorization_is_not_refunded_and_a_late_capture_is_escalated(
    merchant, store, is_captured, follow_up_kinds
):
    order = store.create_order(paid=False)
    authorization = order.add_transaction("AUTHORIZATION", "79.00")
    action = merchant.create_approved_action(merchant.sync_order(order), build_cancel_call(order))
    merchant.run_due_jobs()
    if is_captured:
        order.add_transaction("CAPTURE", "79.00", parent=authorization)
    store.run_jobs()

    assert action["amount_cents"] == 0
    assert merchant.run_due_jobs(action, minutes=1) == "succeeded"
    assert order.refunded_amounts == []
    assert merchant.harness.get_open_follow_up_kinds() == follow_up_kinds


@pytest.mark.parametrize("build_call", [build_cancel_call, build_address_call])
def test_an_order_that_shipped_without_a_webhook_is_not_changed(merchant, store, build_call):
    order = merchant.create_order()
    action = merchant.create_approved_action(order, build_call(order))
    order.add_fulfillment()

    assert merchant.run_due_jobs(action) == "stale"
    assert dict(store.mutation_counts) == {}
    assert merchant.harness.get_open_follow_up_kinds() == ["person"]


@pytest.mark.parametrize(
    ("build_call", "operation"), [(build_cancel_call, "CancelOrder"), (build_address_call, "ChangeAddress")]
)
def test_an_order_that_shipped_between_two_attempts_is_not_changed(merchant, store, build_call, operation):
    order = merchant.create_order()
    store.inject_fault(operation, "unavailable")
    action = merchant.create_approved_action(order, build_call(order))
    merchant.run_due_jobs()
    order.add_fulfillment()

    assert merchant.run_due_jobs(action, minutes=5) == "failed"
    assert store.request_counts[operation] == 1
    assert order.refunded_amounts == []


@pytest.mark.parametrize("build_call", [build_cancel_call, build_address_call])
def test_a_change_to_an_order_in_fulfillment_is_manual(merchant, store, build_call):
    order = merchant.create_order()
    order.fulfillment_orders[0].update(status="IN_PROGRESS", requestStatus="ACCEPTED")
    action = merchant.create_approved_action(order, build_call(order))

    assert (merchant.run_due_jobs(action), dict(store.mutation_counts)) == ("pending", {})
    assert "Ask the warehouse" in merchant.get_follow_up_summaries()[0]


@pytest.mark.parametrize("fault", [None, *UNKNOWN_OUTCOME_FAULTS, "throttled"])
def test_an_address_is_changed_once(merchant, store, fault):
    order = merchant.create_order()
    store.inject_fault("ChangeAddress", fault)
    action = merchant.create_approved_action(order, build_address_call(order))
    merchant.run_due_jobs()

    assert merchant.run_due_jobs(action, minutes=5) == "succeeded"
    assert store.mutation_counts["orderUpdate"] == 1
    assert order.hold_owners == []
    expected = {"name": "Ada King", "provinceCode": "CA", "company": None, "phone": DEFAULT_ADDRESS["phone"]}
    assert {field: order["shippingAddress"][field] for field in expected} == expected
    assert merchant.get_order(order)["shipping_address"]["line1"] == "1 Bay St"


def test_an_order_with_no_address_can_be_given_one(merchant, store):
    order = store.create_order()
    order["shippingAddress"] = None
    merchant.sync_order(order)
    action = merchant.create_approved_action(order, build_address_call(order))

    assert (merchant.run_due_jobs(action), store.mutation_counts["orderUpdate"]) == ("succeeded", 1)


def test_a_retry_does_not_overwrite_an_address_that_staff_edited(merchant, store):
    order = merchant.create_order()
    store.inject_fault("ChangeAddress", "lost_answer")
    action = merchant.create_approved_action(order, build_address_call(order))
    merchant.run_due_jobs()
    order["shippingAddress"] = build_address(DEFAULT_ADDRESS | {"address1": "7 Pier Road"})

    assert merchant.run_due_jobs(action, minutes=5) == "pending"
    assert order["shippingAddress"]["address1"] == "7 Pier Road"
    assert "neither the old one nor the new one" in merchant.get_follow_up_summaries()[0]


def test_a_rejected_address_becomes_a_manual_step_and_keeps_the_hold(merchant):
    order = merchant.create_order()
    action = merchant.create_approved_action(order, build_address_call(order, region="Kalifornien"))

    assert merchant.run_due_jobs(action) == "pending"
    assert merchant.get_follow_up_summaries()[0].partition(". ")[2] == "Shopify refused the province."
    assert order.hold_owners == ["this_app"]


def test_an_exchange_is_a_manual_step(merchant, store):
    store.create_product("Sweater", build_variant("sweater-m"), build_variant("sweater-l", size="L"))
    order = store.create_order(build_line_item("sweater-m", "20.00"))
    merchant.run_connect_command()
    swap = {"sku": "sweater-m", "new_sku": "sweater-l", "quantity": 1}
    exchange_call = build_tool_use("exchange_items", order_id=order["name"], swaps=[swap])
    action = merchant.create_approved_action(order, exchange_call)

    assert merchant.run_due_jobs(action) == "pending"
    assert merchant.harness.get_open_follow_up_kinds() == ["by_hand"]
    assert order.hold_owners == ["this_app"]
