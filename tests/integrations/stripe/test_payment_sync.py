"""Webhooks, late failures, disputes and external refunds."""

import time

import pytest
from django.test import Client

from approvals.journal.models import Entry
from support_agent.shop.models import Payment
from tests.support.harness import build_refund_call


def test_a_webhook_before_the_create_response_makes_one_row_and_one_message(
    harness, create_refund_case, intercept_gateway
):
    refund = create_refund_case().request_refund(30_00)

    def process_webhook():
        refund.post_webhook("refund.created")
        assert refund.run_due_jobs()[0] == "succeeded"

    with intercept_gateway(after=process_webhook):
        assert refund.run_due_jobs() == ("succeeded", [30_00])
    assert refund.stored_refunds == [("card", 30_00, "succeeded")]
    assert len(refund.find_system_messages("has been refunded")) == 1
    assert (refund.row.claim, refund.row.due_at) == (None, None)


def test_stale_and_duplicate_events_change_nothing(harness, create_refund_case):
    refund = create_refund_case().inject_fault("pending").request_refund(30_00)
    refund.run_due_jobs()
    [pending_refund] = refund.provider_refunds
    harness.provider.settle(pending_refund["id"])
    refund.post_webhook()
    assert refund.run_due_jobs()[0] == "succeeded"
    refund.request_refund(20_00).run_due_jobs()
    entry_count = Entry.objects.count()

    for event_type in ("refund.created", "refund.failed", "refund.created"):
        assert refund.post_webhook(event_type, pending_refund).status_code == 200
        harness.run_due_jobs()

    assert refund.stored_refunds == [("card", 30_00, "succeeded"), ("card", 20_00, "succeeded")]
    assert Entry.objects.count() == entry_count


def test_a_slow_fetch_does_not_overwrite_a_newer_dispute(harness, create_refund_case, intercept_gateway):
    refund = create_refund_case().request_refund(30_00)
    refund.run_due_jobs()

    def sync_dispute():
        refund.post_webhook("charge.dispute.created", harness.provider.dispute(refund.charge))
        harness.run_due_jobs()

    refund.post_webhook()
    with intercept_gateway("fetch_charge", after=sync_dispute):
        harness.run_due_jobs()

    assert refund.chat.get_tool_error(build_refund_call(refund.order, 10_00)) == "PAYMENT_DISPUTED"


def test_a_late_failure_restores_the_balance_alerts_staff_and_sends_a_correction(harness, create_refund_case):
    refund = create_refund_case().inject_fault("late_failure").request_refund(100_00)
    assert refund.run_due_jobs() == ("succeeded", [100_00])

    harness.provider.advance(4 * 24 * 3600)
    for _ in range(2):
        refund.post_webhook("refund.failed")
        assert refund.run_due_jobs() == ("failed", [])

    assert (harness.get_open_follow_up_kinds(), len(refund.find_system_messages("Correction"))) == (["failed"], 1)
    assert harness.get_order(refund.order)["payments"][0]["refunded_cents"] == 0
    assert harness.approve_and_execute(refund.request_refund(100_00).action) == "succeeded"


def test_each_late_failure_of_a_split_refund_is_corrected(harness, create_refund_case):
    refund = create_refund_case(charges=[60_00, 40_00]).request_refund(100_00)
    refund.run_due_jobs()

    for provider_refund in refund.provider_refunds:
        harness.provider.settle(provider_refund["id"], "failed")
        refund.post_webhook("refund.failed", provider_refund)
        harness.run_due_jobs()

    first, second = refund.find_system_messages("Correction")
    assert "$40.00 has been refunded" in first
    assert "has been refunded" not in second


@pytest.mark.parametrize("has_webhook", [True, False])
@pytest.mark.parametrize("change", ["dispute", "external_refund"])
def test_a_pending_action_goes_stale_when_its_payment_changes(harness, create_refund_case, change, has_webhook):
    refund = create_refund_case(500_00).request_refund(200_00)
    if change == "dispute":
        event = "charge.dispute.created", harness.provider.dispute(refund.charge)
    else:
        event = "refund.created", harness.provider.outside_refund(refund.charge, 10_00)

    if has_webhook:
        refund.post_webhook(*event)
        assert refund.run_due_jobs()[0] == "stale"
    assert (harness.approve_and_execute(refund.action), refund.refund_request_count) == ("stale", 0)


@pytest.mark.parametrize(("won", "error"), [(True, None), (False, "PAYMENT_DISPUTED")])
def test_only_a_dispute_that_the_shop_won_allows_refunds_again(harness, create_refund_case, won, error):
    refund = create_refund_case()
    dispute = harness.provider.dispute(refund.charge)
    refund.post_webhook("charge.dispute.created", dispute)
    harness.run_due_jobs()

    harness.provider.close_dispute(dispute["id"], won)
    refund.post_webhook("charge.dispute.closed", dispute)
    harness.run_due_jobs()

    assert refund.chat.get_tool_error(build_refund_call(refund.order, 10_00)) == error


def test_an_external_refund_counts_once_though_shop_and_provider_both_report_it(harness, create_refund_case):
    refund = create_refund_case()
    refund.post_webhook("refund.created", harness.provider.outside_refund(refund.charge, 40_00))
    harness.run_due_jobs()
    harness.update_order(refund.order, payments=[refund.order["payments"][0] | {"refunded_cents": 40_00}])

    assert refund.chat.get_tool_error(build_refund_call(refund.order, 60_01)) == "AMOUNT_EXCEEDS_REFUNDABLE"
    assert refund.request_refund(60_00).run_due_jobs() == ("succeeded", [40_00, 60_00])


def test_an_external_refund_that_fails_restores_the_balance(harness, create_refund_case):
    refund = create_refund_case()
    provider_refund = harness.provider.outside_refund(refund.charge, 40_00)
    for status in ("succeeded", "failed"):
        harness.provider.settle(provider_refund["id"], status)
        refund.post_webhook()
        harness.run_due_jobs()

    assert refund.request_refund(100_00).run_due_jobs() == ("succeeded", [100_00])


def test_a_sync_request_during_a_sync_causes_another(harness, create_refund_case, intercept_gateway):
    refund = create_refund_case()
    refund.post_webhook()

    def refund_externally():
        refund.post_webhook(subject=harness.provider.outside_refund(refund.charge, 1_00))

    with intercept_gateway("fetch_charge", after=refund_externally):
        harness.run_due_jobs()

    assert refund.stored_refunds == [("outside", 1_00, "succeeded")]


def test_forged_expired_and_malformed_webhooks_are_rejected(create_refund_case, settings):
    refund = create_refund_case()
    responses = [refund.post_webhook(secret="whsec_other"), refund.post_webhook(timestamp=int(time.time()) - 600)]
    for body, signature in [(b"{}", ""), (b"\xff", "t=1,v1=00"), (b"{}", "t=1,v1=é"), (b"{}", "t"), (b"", "t=x")]:
        headers = {"Stripe-Signature": signature}
        responses.append(Client().post("/webhooks/stripe", body, "application/json", headers=headers))
    settings.STRIPE_WEBHOOK_SECRET = ""
    responses.append(refund.post_webhook())

    assert {response.status_code for response in responses} == {400}
    assert Payment.objects.get().due_at is None


def test_unrelated_events_are_accepted_and_ignored(create_refund_case):
    refund = create_refund_case()

    assert refund.post_webhook("customer.created", {"object": "customer", "id": "cus_1"}).status_code == 200
    assert refund.post_webhook(subject={"object": "refund", "charge": "ch_of_another_shop"}).status_code == 200
    assert Payment.objects.get().due_at is None
