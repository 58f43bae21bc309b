"""Refunds and store credit are paid exactly once, whatever happens to the response."""

import pytest

from support_agent.shop.models import Refund
from support_agent.shop.services.reconciliation import ReconciliationReport, reconcile_refunds
from tests.integrations.shopify.fake.records import build_line_item, get_numeric_id
from tests.integrations.shopify.merchant import build_credit_call, build_refund_call, build_return_call
from tests.support.harness import assert_ok

parametrize_payouts = pytest.mark.parametrize(
    ("build_call", "amounts_attribute"),
    [(build_refund_call, "refunded_amounts"), (build_credit_call, "credited_amounts")],
)


def get_stored_refunds():
    return [(row.kind, row.amount_cents, row.status) for row in Refund.objects.order_by("pk")]


def test_a_refund_is_paid_recorded_once_and_reported_to_the_customer(merchant):
    order = merchant.create_order(delivered=True)
    chat = merchant.start_chat(order)

    assert merchant.run_due_jobs(chat.propose_and_confirm(build_refund_call(order, 30_00))) == "succeeded"
    merchant.sync_order(order)

    assert (order.refunded_amounts, get_stored_refunds()) == (["30.00"], [("card", 30_00, "succeeded")])
    assert merchant.get_payments(order) == [("shopify", 79_00, 30_00)]
    assert "$30.00 has been refunded" in chat.get_messages("system")[-1]


def test_store_credit_reduces_the_refundable_amount_once(merchant):
    order = merchant.create_order(delivered=True)
    action = merchant.create_approved_action(order, build_credit_call(order, 30_00))

    assert merchant.run_due_jobs(action) == "succeeded"
    merchant.sync_order(order)

    assert order.credited_amounts == ["30.00"]
    assert order.refunded_amounts == []
    assert get_stored_refunds() == [("credit", 30_00, "succeeded")]
    assert merchant.start_chat(order).get_tool_error(build_refund_call(order, 49_01)) == "AMOUNT_EXCEEDS_REFUNDABLE"
    action = merchant.create_approved_action(order, build_refund_call(order, 49_00))
    assert merchant.run_due_jobs(action) == "succeeded"


@parametrize_payouts
@pytest.mark.parametrize("fault", ["lost_answer", "internal_error", "unavailable", "long_throttle", "concurrent"])
def test_an_unknown_outcome_is_looked_up_even_after_the_key_has_expired(
    merchant, store, build_call, amounts_attribute, fault
):
    order = merchant.create_order(delivered=True)
    action = merchant.create_approved_action(order, build_call(order, 30_00))
    store.inject_fault("CreateRefund", fault)

    assert merchant.run_due_jobs(action) == "unknown"
    assert (merchant.run_due_jobs(action, hours=25), getattr(order, amounts_attribute)) == ("succeeded", ["30.00"])
    assert len(get_stored_refunds()) == 1


@parametrize_payouts
def test_a_delayed_request_that_executes_after_its_retry_pays_nothing_more(
    merchant, store, build_call, amounts_attribute
):
    order = merchant.create_order(delivered=True)
    action = merchant.create_approved_action(order, build_call(order, 30_00))
    store.inject_fault("CreateRefund", "delayed")

    assert [merchant.run_due_jobs(action), merchant.run_due_jobs(action, minutes=1)] == ["unknown", "succeeded"]
    store.execute_delayed_operations()

    assert getattr(order, amounts_attribute) == ["30.00"]


@parametrize_payouts
def test_a_briefly_throttled_request_is_retried(merchant, store, build_call, amounts_attribute):
    order = merchant.create_order(delivered=True)
    store.inject_fault("Order", "throttled")
    store.inject_fault("CreateRefund", "throttled", "throttled")
    action = merchant.create_approved_action(order, build_call(order, 30_00))

    assert merchant.run_due_jobs(action) == "succeeded"
    assert getattr(order, amounts_attribute) == ["30.00"]


@parametrize_payouts
def test_user_errors_in_a_200_response_fail_the_action(merchant, store, build_call, amounts_attribute):
    order = merchant.create_order(delivered=True)
    store.inject_fault("CreateRefund", "rejected")
    action = merchant.create_approved_action(order, build_call(order, 30_00))

    assert (merchant.run_due_jobs(action), get_stored_refunds()) == ("failed", [])
    assert "Not allowed" in merchant.get_follow_up_summaries()[0]


@parametrize_payouts
@pytest.mark.parametrize(("status", "state"), [("SUCCESS", "succeeded"), ("FAILURE", "failed")])
def test_the_transaction_status_determines_the_outcome(merchant, store, build_call, amounts_attribute, status, state):
    order = merchant.create_order(delivered=True)
    store.refund_status = "PENDING"
    action = merchant.create_approved_action(order, build_call(order, 30_00))
    assert [merchant.run_due_jobs(action), merchant.run_due_jobs(action, hours=1)] == ["pending", "pending"]

    order["transactions"][-1]["status"] = status

    assert (merchant.run_due_jobs(action, hours=26), store.mutation_counts["refundCreate"]) == (state, 1)


def test_a_refund_that_fails_later_restores_the_balance(merchant):
    order = merchant.create_order(delivered=True)
    action = merchant.create_approved_action(order, build_refund_call(order, 79_00))
    assert merchant.run_due_jobs(action) == "succeeded"

    order["transactions"][-1]["status"] = "FAILURE"
    assert_ok(merchant.post_webhook("order_transactions/create", {"order_id": get_numeric_id(order), "id": 1}))

    assert (merchant.run_due_jobs(action), merchant.get_payments(order)) == ("failed", [("shopify", 79_00, 0)])


@pytest.mark.parametrize("faults", [[], ["lost_answer"]])
def test_a_refund_with_no_transaction_becomes_a_manual_step(merchant, store, faults):
    order = merchant.create_order(delivered=True)
    store.refund_status = None
    store.inject_fault("CreateRefund", *faults)
    action = merchant.create_approved_action(order, build_refund_call(order, 30_00))
    merchant.run_due_jobs()

    assert merchant.run_due_jobs(action, hours=25) == "pending"
    assert get_stored_refunds() == []
    assert store.mutation_counts["refundCreate"] == 1
    assert "shows no money moving" in merchant.get_follow_up_summaries()[0]


@pytest.mark.parametrize(
    ("currency", "price", "cents", "expected_amount"), [("EUR", "80.0", 30_50, "30.50"), ("JPY", "9000.0", 300, "300")]
)
def test_a_refund_is_in_the_customers_currency(merchant, currency, price, cents, expected_amount):
    order = merchant.create_order(build_line_item("lamp", price), currency=currency, delivered=True)
    action = merchant.create_approved_action(order, build_refund_call(order, cents))

    assert (merchant.run_due_jobs(action), order.refunded_amounts) == ("succeeded", [expected_amount])


@parametrize_payouts
@pytest.mark.parametrize("to_credit", [False, True])
def test_an_unsynced_external_refund_makes_the_action_stale(merchant, build_call, amounts_attribute, to_credit):
    order = merchant.create_order(delivered=True)
    action = merchant.create_approved_action(order, build_call(order, 30_00))
    order.add_refund("30.00", to_credit=to_credit)

    assert (merchant.run_due_jobs(action), order.refunded_amounts + order.credited_amounts) == ("stale", ["30.00"])
    assert get_stored_refunds() == [("outside", 30_00, "succeeded")]


def test_a_dispute_is_detected_before_paying(merchant):
    order = merchant.create_order(delivered=True)
    action = merchant.create_approved_action(order, build_refund_call(order, 30_00))
    order["disputes"].append({"status": "NEEDS_RESPONSE"})

    assert (merchant.run_due_jobs(action), order.refunded_amounts) == ("stale", [])


def test_a_duplicate_charge_is_refunded_but_a_split_payment_is_not_a_duplicate(merchant, store):
    charged_twice, split_paid = store.create_order(delivered=True), store.create_order(delivered=True, paid=False)
    charged_twice.add_transaction("SALE", "79.00")
    split_paid.add_transaction("SALE", "29.00", gateway="gift_card")
    split_paid.add_transaction("CAPTURE", "50.00", parent=split_paid.add_transaction("AUTHORIZATION", "50.00"))
    merchant.run_connect_command()

    action = merchant.propose_and_confirm(charged_twice, build_refund_call(charged_twice, 79_00, "duplicate_charge"))
    assert merchant.run_due_jobs(action) == "succeeded"
    duplicate_call = build_refund_call(split_paid, 29_00, "duplicate_charge")
    assert merchant.start_chat(split_paid).get_tool_error(duplicate_call) == "NOT_A_DUPLICATE"
    action = merchant.create_approved_action(split_paid, build_refund_call(split_paid, 79_00))
    assert merchant.run_due_jobs(action) == "succeeded"
    refunds = split_paid.get_refund_transactions()
    assert [(refund["gateway"], refund["parentTransaction"]["kind"]) for refund in refunds] == [
        ("shopify_payments", "CAPTURE"),
        ("gift_card", "SALE"),
    ]


def test_cash_on_delivery_is_refunded_manually(merchant, store):
    order = store.create_order(delivered=True, paid=False)
    order.add_transaction("SALE", "79.00", gateway="manual")
    merchant.sync_order(order)
    action = merchant.create_approved_action(order, build_refund_call(order, 30_00))

    assert (merchant.run_due_jobs(action), order.refunded_amounts) == ("pending", [])
    assert merchant.harness.get_open_follow_up_kinds() == ["by_hand"]


def test_an_order_that_is_no_longer_visible_is_escalated(merchant, store):
    order = merchant.create_order(build_line_item("lamp", "79.00"), days_ago=61, delivered=True)
    store.scopes.remove("read_all_orders")
    action = merchant.create_approved_action(order, build_refund_call(order, 30_00))

    assert (merchant.run_due_jobs(action), order.refunded_amounts) == ("stale", [])
    action = merchant.create_approved_action(order, build_return_call(order, lamp=1))
    assert merchant.run_due_jobs(action) == "stale"
    assert set(merchant.harness.get_open_follow_up_kinds()) == {"person"}


def test_reconciliation_finds_a_refund_that_had_no_webhook(merchant, settings):
    settings.STRIPE_API_KEY = ""
    order, other_order = merchant.create_order(delivered=True), merchant.create_order(delivered=True)
    merchant.run_due_jobs(merchant.create_approved_action(order, build_refund_call(order, 30_00)))
    merchant.run_due_jobs(merchant.create_approved_action(order, build_credit_call(order, 10_00)))
    assert reconcile_refunds(actor="command") == ReconciliationReport(checked=1)

    other_order.add_refund("5.00")

    [difference] = reconcile_refunds(actor="command").differences
    assert (difference.order, difference.problem[:28]) == (other_order["name"], "$5.00 was refunded elsewhere")


@parametrize_payouts
def test_an_external_refund_between_two_attempts_stops_the_retry(merchant, store, build_call, amounts_attribute):
    order = merchant.create_order(delivered=True)
    store.inject_fault("CreateRefund", "unavailable")
    action = merchant.create_approved_action(order, build_call(order, 30_00))
    merchant.run_due_jobs()
    order.add_refund("30.00")

    assert merchant.run_due_jobs(action, minutes=1) == "pending"
    assert order.refunded_amounts + order.credited_amounts == ["30.00"]
    assert "refunded elsewhere" in merchant.get_follow_up_summaries()[0]
