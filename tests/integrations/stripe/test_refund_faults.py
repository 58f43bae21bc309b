"""A refund is paid exactly once under every provider fault."""

from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.services.outcomes import request_immediate_retry
from support_agent.integrations.stripe import gateway
from tests.support.harness import build_line, build_refund_call, run_concurrently
from tests.support.processes import find_free_port, wait_until

# Stripe's idempotency keys expire after 24 hours.
PAST_KEY_EXPIRY_SECONDS = 25 * 3600


@pytest.mark.parametrize(
    ("fault", "request_count"),
    [("lost_answer", 1), ("expired_key", 1), ("paid_500", 1), ("unreachable", 2), ("conflict", 2), ("rate_limit", 2)],
)
def test_an_unknown_outcome_keeps_the_amount_reserved_and_is_paid_once(
    harness, create_refund_case, fault, request_count
):
    refund = create_refund_case().inject_fault(fault).request_refund(30_00)

    assert refund.run_due_jobs()[0] == "unknown"
    assert refund.chat.get_tool_error(build_refund_call(refund.order, 70_01, "other")) == "AMOUNT_EXCEEDS_REFUNDABLE"
    assert refund.find_system_messages("has been refunded") == []

    assert refund.run_due_jobs(minutes=1) == ("succeeded", [30_00])
    assert (refund.refund_request_count, refund.stored_refunds) == (request_count, [("card", 30_00, "succeeded")])
    assert len(refund.find_system_messages("has been refunded")) == 1


@pytest.mark.parametrize("fault", ["delay", "slow_start"])
def test_a_request_that_times_out_but_executes_is_paid_once(harness, create_refund_case, settings, monkeypatch, fault):
    monkeypatch.setattr(gateway, "TIMEOUT_SECONDS", 0.4)
    settings.STRIPE_API_KEY = "sk_test_short_timeout"  # a new key, because clients are cached by key
    refund = create_refund_case().inject_fault(fault, seconds=0.8).request_refund(30_00)

    assert refund.run_due_jobs()[0] == "unknown"
    refund.run_due_jobs(minutes=1)  # while the first request is still in flight
    wait_until(lambda: refund.provider_refunds)
    assert refund.run_due_jobs(minutes=2) == ("succeeded", [30_00])


def test_retry_looks_the_refund_up_instead_of_sending_it(harness, create_refund_case):
    refund = create_refund_case().inject_fault("expired_key").request_refund(30_00)
    refund.run_due_jobs()

    request_immediate_retry(refund.row, harness.sam.user)

    assert (refund.run_due_jobs(), refund.refund_request_count) == (("succeeded", [30_00]), 1)


def test_a_cached_500_alerts_staff_and_is_paid_once_the_key_has_expired(harness, create_refund_case):
    refund = create_refund_case().inject_fault("cached_500").request_refund(30_00)

    assert [refund.run_due_jobs(hours=hours) for hours in range(6)] == [("unknown", [])] * 6
    assert harness.get_open_follow_up_kinds() == ["stuck"]

    harness.provider.advance(PAST_KEY_EXPIRY_SECONDS)
    assert refund.run_due_jobs(hours=25) == ("succeeded", [30_00])
    assert harness.get_open_follow_up_kinds() == []


def test_retries_back_off_exponentially_up_to_an_hour(harness, create_refund_case):
    refund = create_refund_case().inject_fault("cached_500").request_refund(30_00)
    delays = []
    for hours in range(14):
        refund.run_due_jobs(hours=hours * 1.1)
        delays.append((refund.row.due_at - timezone.now() - timedelta(hours=hours * 1.1)).total_seconds())

    assert delays == pytest.approx([2**exponent for exponent in range(1, 12)] + [3600] * 3, abs=1.5)


def test_an_external_refund_during_an_unknown_outcome_is_not_duplicated(harness, create_refund_case):
    refund = create_refund_case().inject_fault("cached_500").request_refund(30_00)
    refund.run_due_jobs()

    harness.provider.outside_refund(refund.charge, 30_00)
    harness.provider.advance(PAST_KEY_EXPIRY_SECONDS)

    assert refund.run_due_jobs(hours=25) == ("pending", [30_00])
    assert harness.get_open_follow_up_kinds() == ["by_hand"]


def test_the_lookup_reads_every_page(harness, create_refund_case):
    refund = create_refund_case().inject_fault("expired_key").request_refund(30_00)
    refund.run_due_jobs()
    for _ in range(105):
        harness.provider.outside_refund(refund.charge, 1)

    assert refund.run_due_jobs(minutes=1) == ("succeeded", [30_00] + [1] * 105)
    assert harness.get_order(refund.order)["payments"][0]["refunded_cents"] == 31_05


def test_a_decline_releases_the_amount_and_notifies_customer_and_staff(harness, create_refund_case):
    refund = create_refund_case().inject_fault("decline").request_refund(100_00)

    assert refund.run_due_jobs() == ("failed", [])
    assert refund.stored_refunds == []
    assert harness.get_open_follow_up_kinds() == ["failed"]
    assert len(refund.find_system_messages("could not be completed")) == 1
    assert harness.approve_and_execute(refund.request_refund(100_00).action) == "succeeded"


def test_nothing_is_sent_while_the_provider_is_unreachable(harness, create_refund_case, settings):
    refund = create_refund_case().request_refund(30_00)
    api_base = settings.STRIPE_API_BASE
    settings.STRIPE_API_BASE = f"http://127.0.0.1:{find_free_port()}"
    assert [refund.run_due_jobs(hours=hours) for hours in range(5)] == [("approved", [])] * 5
    assert harness.get_open_follow_up_kinds() == ["stuck"]

    settings.STRIPE_API_BASE = api_base
    assert (refund.run_due_jobs(hours=6), harness.get_open_follow_up_kinds()) == (("succeeded", [30_00]), [])


def test_a_payment_unknown_to_the_provider_is_escalated(harness):
    order = harness.create_order(payments=[{"provider": "stripe", "reference": "ch_nowhere", "amount_cents": 79_00}])
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 30_00))

    assert (harness.approve_and_execute(action), harness.get_open_follow_up_kinds()) == ("stale", ["person"])


def test_a_pending_refund_settles_by_polling_when_no_webhook_comes(harness, create_refund_case):
    refund = create_refund_case().inject_fault("pending").request_refund(30_00)
    assert refund.run_due_jobs()[0] == refund.run_due_jobs(minutes=1)[0] == "pending"
    assert len(refund.find_system_messages("not finished yet")) == 1
    assert refund.find_system_messages("has been refunded") == []

    harness.provider.advance(3600)

    assert refund.run_due_jobs(hours=1) == ("succeeded", [30_00])
    assert refund.refund_request_count == 1
    assert refund.row.due_at is None


def test_concurrent_confirmations_cannot_both_reserve_the_balance(harness, create_refund_case):
    refund = create_refund_case()
    chats = [refund.chat, harness.start_chat(refund.order)]
    actions = [
        chat.propose_action(build_refund_call(refund.order, 70_00, reason))
        for chat, reason in zip(chats, ["damaged", "other"], strict=True)
    ]

    run_concurrently(lambda: chats[0].confirm_action(actions[0]), lambda: chats[1].confirm_action(actions[1]))
    states = [harness.approve_and_execute(action) for action in actions]

    assert sorted(states) == ["stale", "succeeded"]
    assert harness.get_refunded_amounts(refund.order) == [70_00]
    assert refund.refund_request_count == 1
    assert "$30.00" in chats[states.index("stale")].get_messages("system")[-1]


def build_payments(*references):
    return [{"provider": "stripe", "reference": reference, "amount_cents": 100_00} for reference in references]


@pytest.mark.parametrize("direction", [1, -1])
def test_a_charge_and_its_payment_intent_are_one_payment(harness, create_refund_case, direction):
    charge = harness.provider.charge(100_00)
    refund = create_refund_case(payments=build_payments(*[charge["id"], charge["payment_intent"]][::direction]))
    duplicate = refund.chat.propose_and_confirm(build_refund_call(refund.order, 100_00, "duplicate_charge"))
    assert (harness.approve_and_execute(duplicate), harness.provider.refunds(charge["id"])) == ("stale", [])

    harness.provider.outside_refund(charge["id"], 5_00)
    event_object = {"object": "refund", "charge": charge["id"], "payment_intent": charge["payment_intent"]}
    refund.post_webhook(subject=event_object)
    harness.run_due_jobs()
    states = [harness.approve_and_execute(refund.request_refund(cents).action) for cents in (30_00, 20_00)]
    assert states == ["succeeded", "succeeded"]
    assert sum(payment["refunded_cents"] for payment in harness.get_order(refund.order)["payments"]) == 55_00


def test_a_second_reference_added_after_a_refund_does_not_count_it_again(harness, create_refund_case):
    charge = harness.provider.charge(100_00)
    refund = create_refund_case(payments=build_payments(charge["payment_intent"]))
    assert harness.approve_and_execute(refund.request_refund(30_00).action) == "succeeded"

    harness.update_order(refund.order, payments=build_payments(charge["payment_intent"], charge["id"]))

    states = [harness.approve_and_execute(refund.request_refund(20_00).action) for _ in range(2)]
    assert states == ["stale", "succeeded"]
    assert refund.stored_refunds == [("card", 30_00, "succeeded"), ("card", 20_00, "succeeded")]
    excessive_call = build_refund_call(refund.order, 50_01, "other")
    assert refund.chat.get_tool_error(excessive_call) == "AMOUNT_EXCEEDS_REFUNDABLE"


def test_a_refund_above_the_captured_amount_goes_stale(harness):
    order = harness.create_order(
        build_line("lamp", 100_00), payments=build_payments(harness.provider.charge(20_00)["id"])
    )
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 30_00))

    assert (harness.approve_and_execute(action), harness.get_refunded_amounts(order)) == ("stale", [])
