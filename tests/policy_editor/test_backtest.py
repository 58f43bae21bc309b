import random
from datetime import timedelta

import time_machine
from django.utils import timezone

from approvals.models import Action
from support_agent.policy.backtest import Replay, compare_policies, iter_historical_actions
from support_agent.policy.document import Policy
from support_agent.policy.selectors import get_current_policy
from tests.support.harness import assert_ok, build_line, build_refund_call


def build_policy(customer=100, shop=2000, two_supervisors_above=1000, **changes):
    usd_limits = {
        "customer_cents": customer * 100,
        "shop_daily_cents": shop * 100,
        "two_supervisors_above_cents": two_supervisors_above * 100,
    }
    return Policy.model_validate({"limits": {"USD": usd_limits}, **changes})


def run_backtest(draft, days=90):
    return compare_policies(get_current_policy().policy, draft, since=timezone.now() - timedelta(days=days))


def confirm_refund(harness, dollars, email=None):
    order = harness.create_order(build_line("desk", dollars * 100), email=email)
    return harness.start_chat(order).propose_and_confirm(build_refund_call(order, dollars * 100))


def test_a_higher_limit_saves_reviews_and_lists_rejected_actions_that_would_pass(harness):
    _, approved, rejected, _ = (confirm_refund(harness, dollars) for dollars in (50, 150, 180, 450))
    harness.approve_and_execute(approved)
    assert_ok(harness.sam.submit_decision("reject", rejected))
    model_calls = len(harness.model.requests)

    report = run_backtest(build_policy(customer=200))

    assert (report.action_count, report.differences) == (4, {"reviews_saved": 2})
    assert (report.released_cents, report.held_cents) == ({"USD": 330_00}, {})
    assert [str(example.action_id) for example in report.rejected_examples] == [rejected["id"]]
    assert len(harness.model.requests) == model_calls


def test_amounts_that_the_draft_releases_count_towards_the_daily_limit(harness):
    for dollars in (150, 150, 60):
        confirm_refund(harness, dollars)

    report = run_backtest(build_policy(customer=200, shop=320))

    assert report.differences == {"reviews_saved": 2, "reviews_added": 1}
    assert (report.released_cents, report.held_cents) == ({"USD": 300_00}, {"USD": 60_00})


def test_a_rejected_action_that_the_draft_would_pay_counts_towards_the_customer_limit(harness):
    assert_ok(harness.sam.submit_decision("reject", confirm_refund(harness, 120, "ada@example.org")))
    assert confirm_refund(harness, 50, "ada@example.org")["state"] == "approved"

    assert run_backtest(build_policy(customer=150)).differences == {"reviews_saved": 1, "reviews_added": 1}


def test_a_longer_customer_period_includes_actions_before_the_reported_period(harness):
    with harness.travel_forward(days=-45):
        harness.approve_and_execute(confirm_refund(harness, 80, "ada@example.org"))
    confirm_refund(harness, 80, "ada@example.org")

    report = run_backtest(build_policy(customer_period_days=60), days=30)

    assert (report.action_count, report.differences) == (1, {"reviews_added": 1})


def test_a_changed_window_removes_or_adds_denials_and_repeated_denials_count_once(harness):
    late_order = harness.create_order(days_ago=40)
    chat = harness.start_chat(late_order)
    assert [chat.get_tool_error(build_refund_call(late_order, 7900)) for _ in range(2)] == ["REFUND_WINDOW_CLOSED"] * 2
    confirm_refund(harness, 30)

    longer, shorter = run_backtest(build_policy(window_days=60)), run_backtest(build_policy(window_days=3))

    assert (longer.differences, longer.released_cents) == ({"refusals_lifted": 1}, {"USD": 79_00})
    assert (shorter.differences, shorter.held_cents) == ({"refusals_added": 1}, {"USD": 30_00})


def test_a_lower_threshold_adds_a_second_supervisor(harness):
    confirm_refund(harness, 450)

    assert run_backtest(build_policy(two_supervisors_above=400)).differences == {"approvals_added": 1}


def test_replaying_the_current_policy_reproduces_the_recorded_verdicts(harness):
    policy = build_policy(shop=120, customer_period_days=2, time_zone="Asia/Kolkata")
    harness.set_policy(**policy.model_dump())
    rng = random.Random(3)
    start = timezone.now() - timedelta(days=10)
    with time_machine.travel(start) as clock:
        for _ in range(40):
            clock.shift(timedelta(hours=rng.uniform(0, 8)))
            action = confirm_refund(harness, rng.randint(15, 70), f"{rng.choice('abcde')}@example.org")
            if action["state"] == "awaiting_approval":
                assert_ok(harness.sam.submit_decision(rng.choice(["approve", "reject"]), action))
            harness.run_due_jobs()
    recorded_rules = [action.verdict["rules"] for action in Action.objects.order_by("confirmed_at")]

    replay = Replay(policy)

    assert [
        replay.evaluate_action(action).deciding_rules for action in iter_historical_actions(start)
    ] == recorded_rules
    assert {rule["rule"] for rules in recorded_rules for rule in rules} == {"cause", "customer_limit", "shop_limit"}
    report = run_backtest(policy)
    assert (report.action_count, report.differences, report.released_cents) == (40, {}, {})


def test_a_replay_evicts_customers_after_the_customer_period(harness):
    confirm_refund(harness, 10)
    [historical_action] = iter_historical_actions(timezone.now() - timedelta(days=1))
    replay = Replay(Policy())

    for day in range(1000):
        replay.evaluate_action(historical_action._replace(owner=day, at=historical_action.at + timedelta(days=day)))

    assert len(replay.customer_totals) == len(replay.expirations) == 30
