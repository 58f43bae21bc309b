from functools import partial

import pytest

from approvals.journal.models import Entry
from tests.support.harness import assert_ok, build_line, build_refund_call, run_concurrently


def build_limits(customer_cents=100_00, shop_daily_cents=2000_00):
    limits = {
        "customer_cents": customer_cents,
        "shop_daily_cents": shop_daily_cents,
        "two_supervisors_above_cents": 1000_00,
    }
    return {"USD": limits}


def propose_payout(harness, cents, reason="damaged", tool="issue_refund", **order_fields):
    order = harness.create_order(build_line("thing", max(cents, 100)), **order_fields)
    chat = harness.start_chat(order)
    return chat, chat.propose_action(build_refund_call(order, cents, reason, tool))


def confirm_payout(harness, *args, **kwargs):
    """Proposes and confirms a payout on a new order, and returns the action's state."""
    chat, action = propose_payout(harness, *args, **kwargs)
    return chat.confirm_action(action)["state"]


def confirm_concurrently(proposals):
    """Returns the actions' states, sorted."""
    confirmations = [partial(chat.confirm_action, action) for chat, action in proposals]
    return sorted(action["state"] for action in run_concurrently(*confirmations))


@pytest.mark.parametrize(
    ("cents", "reason", "order_fields", "expected_state"),
    [
        (100_00, "damaged", {}, "approved"),
        (100_01, "damaged", {}, "awaiting_approval"),
        (500, "damaged", {"status": "shipped"}, "awaiting_approval"),
        (500, "not_received", {}, "awaiting_approval"),
        (500, "other", {}, "awaiting_approval"),
        (500, "damaged", {"currency": "EUR"}, "awaiting_approval"),
        (500, "duplicate_charge", {"times_charged": 2}, "approved"),
        (500, "duplicate_charge", {"times_charged": 2, "days_ago": 31}, "awaiting_approval"),
        (500, "damaged", {"days_ago": 29.9}, "approved"),
        (500, "damaged", {"days_ago": 35, "delivery_estimated": True}, "awaiting_approval"),
        (500, "not_received", {"status": "shipped", "days_ago": 200}, "awaiting_approval"),
    ],
)
def test_only_verifiable_payouts_within_the_limits_are_approved_automatically(
    harness, cents, reason, order_fields, expected_state
):
    assert confirm_payout(harness, cents, reason, **order_fields) == expected_state


def test_a_duplicate_charge_across_providers_needs_approval(harness):
    card_payment = {"provider": "stripe", "reference": harness.provider.charge(500)["id"], "amount_cents": 500}
    payments = [{"provider": "manual", "reference": "till", "amount_cents": 500}, card_payment]
    assert confirm_payout(harness, 500, "duplicate_charge", payments=payments) == "awaiting_approval"


def test_after_the_window_a_refund_is_denied_and_store_credit_needs_approval(harness):
    order = harness.create_order(days_ago=30.1)
    chat = harness.start_chat(order)

    assert chat.get_tool_error(build_refund_call(order, 500)) == "REFUND_WINDOW_CLOSED"
    credit = chat.propose_and_confirm(build_refund_call(order, 500, tool="issue_store_credit"))
    assert credit["state"] == "awaiting_approval"


def test_the_window_is_evaluated_at_the_time_of_the_proposal(harness):
    chat, action = propose_payout(harness, 450_00, days_ago=29.9)
    chat.confirm_action(action)
    with harness.travel_forward(days=2):
        assert harness.approve_and_execute(action) == "succeeded"


def test_the_customer_total_sums_refunds_and_credit_across_orders_for_30_days(harness):
    assert confirm_payout(harness, 60_00, tool="issue_store_credit", email="ada@example.org") == "approved"
    harness.run_due_jobs()
    chat, action = propose_payout(harness, 41_00, email="ada@example.org")
    assert chat.confirm_action(action)["state"] == "awaiting_approval"
    assert_ok(chat.submit_decision("withdraw", action))

    assert confirm_payout(harness, 40_00, email="ada@example.org") == "approved"
    harness.run_due_jobs()
    with harness.travel_forward(days=31):
        assert confirm_payout(harness, 100_00, email="ada@example.org") == "approved"


def test_an_action_awaiting_approval_counts_toward_the_customer_limit(harness):
    assert confirm_payout(harness, 90_00, "other", email="ada@example.org") == "awaiting_approval"
    assert confirm_payout(harness, 20_00, email="ada@example.org") == "awaiting_approval"


def test_five_concurrent_refunds_of_90_do_not_exceed_a_customer_limit_of_100(harness):
    proposals = [propose_payout(harness, 90_00, email="ada@example.org") for _ in range(5)]

    assert confirm_concurrently(proposals) == ["approved"] + ["awaiting_approval"] * 4
    harness.run_due_jobs()
    assert sorted(harness.get_state(action) for _, action in proposals) == ["awaiting_approval"] * 4 + ["succeeded"]


def test_concurrent_refunds_across_midnight_do_not_exceed_the_customer_limit(harness, monkeypatch):
    proposals = [propose_payout(harness, 90_00, email="ada@example.org") for _ in range(5)]
    # Confirmations on different days lock different daily counters, so only the customer's lock serializes them.
    monkeypatch.setattr(
        "support_agent.policy.assessment._build_daily_counter_key", lambda action, policy: str(action.pk)
    )

    assert confirm_concurrently(proposals) == ["approved"] + ["awaiting_approval"] * 4


def test_concurrent_customers_do_not_exceed_the_shops_daily_limit(harness):
    harness.set_policy(limits=build_limits(shop_daily_cents=200_00))
    proposals = [propose_payout(harness, 90_00) for _ in range(6)]
    assert confirm_concurrently(proposals) == ["approved"] * 2 + ["awaiting_approval"] * 4
    with harness.travel_forward(days=1):
        assert confirm_payout(harness, 90_00) == "approved"


def test_concurrent_confirmations_cannot_reserve_the_same_balance(harness):
    order = harness.create_order(build_line("desk", 500_00))
    chats = [harness.start_chat(order) for _ in range(4)]
    proposals = [
        (chat, chat.propose_action(build_refund_call(order, 300_00 + index))) for index, chat in enumerate(chats)
    ]
    assert confirm_concurrently(proposals) == ["awaiting_approval"] + ["stale"] * 3


def test_a_stricter_policy_returns_an_unsent_action_to_awaiting_approval(harness):
    chat, action = propose_payout(harness, 90_00)
    assert chat.confirm_action(action)["state"] == "approved"

    harness.set_policy(limits=build_limits(customer_cents=50_00))
    harness.run_due_jobs()

    assert harness.get_state(action) == "awaiting_approval"
    assert harness.approve_and_execute(action) == "succeeded"


def test_a_looser_policy_does_not_approve_an_action_awaiting_approval(harness):
    chat, action = propose_payout(harness, 450_00)
    chat.confirm_action(action)
    harness.set_policy(limits=build_limits(customer_cents=900_00))
    harness.run_due_jobs()
    assert harness.get_state(action) == "awaiting_approval"


def test_each_verdict_names_its_version_and_rule(harness):
    harness.set_policy(window_days=10)
    confirm_payout(harness, 450_00)
    old_order = harness.create_order(days_ago=11)
    harness.start_chat(old_order).get_tool_error(build_refund_call(old_order, 100))

    verdicts = Entry.objects.filter(kind="verdict").order_by("id")
    summaries = [
        (entry.outcome, entry.details["policy_version"], entry.details["rules"][0]["rule"]) for entry in verdicts
    ]
    assert summaries == [
        ("review", 2, "customer_limit"),
        ("review", 2, "customer_limit"),
        ("deny", 2, "window"),
    ]
