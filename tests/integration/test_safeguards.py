"""Redundant safeguards. Each test bypasses the primary safeguard, so that it fails if the second is removed."""

from dataclasses import replace
from unittest import mock
from uuid import UUID

import pytest

from approvals.exceptions import Conflict, NotAllowed
from approvals.journal.models import Entry
from approvals.journal.services import journal_transaction
from approvals.models import FollowUp
from approvals.services.execution import process_action
from approvals.services.outcomes import complete_manual_step, report_provider_outcome
from approvals.services.proposals import recheck_action
from approvals.services.transitions import transition_action
from approvals.states import State
from approvals.steps import StepOutcome, StepStatus
from support_agent.integrations.stripe.gateway import STEP_METADATA_KEY, StripeGateway, get_stripe_client
from tests.support.harness import assert_ok, build_line, build_refund_call
from tests.support.model import build_tool_use
from tests.support.processes import find_free_port


def test_a_task_does_nothing_while_another_worker_holds_the_lease(harness, create_refund_case, intercept_gateway):
    refund = create_refund_case().request_refund(30_00)

    with intercept_gateway(before=lambda: process_action(UUID(refund.action["id"]))):
        assert refund.run_due_jobs() == ("succeeded", [30_00])

    assert (refund.refund_request_count, refund.row.attempts) == (1, 1)


def test_a_worker_writes_nothing_after_its_action_is_withdrawn(harness, create_refund_case, intercept_gateway):
    refund = create_refund_case().request_refund(30_00)

    with intercept_gateway("fetch_charge", after=lambda: refund.chat.submit_decision("withdraw", refund.action)):
        refund.run_due_jobs()

    assert Entry.objects.filter(action=refund.action["id"]).latest("seq").outcome == "withdrawn"


def test_a_later_step_is_also_marked_as_sent_before_it_is_sent(harness, create_refund_case, kill_worker):
    cancellation = create_refund_case(status="unshipped").approve_cancellation()

    kill_worker("before")

    assert [step.progress for step in cancellation.row.steps] == ["succeeded", "sent"]


def test_a_provider_error_caused_by_an_earlier_attempt_is_not_a_failure(harness, create_refund_case, intercept_gateway):
    refund = create_refund_case(30_00).request_refund(30_00).inject_fault("unreachable")
    assert refund.run_due_jobs() == ("unknown", [])

    def complete_earlier_attempt():
        tag = {STEP_METADATA_KEY: f"{refund.action['id']}:0"}
        get_stripe_client().v1.refunds.create({"charge": refund.charge, "amount": 30_00, "metadata": tag})

    with intercept_gateway(before=complete_earlier_attempt):
        assert refund.run_due_jobs(minutes=1) == ("succeeded", [30_00])


def test_an_accepted_refund_that_a_listing_lacks_is_not_sent_again(harness, create_refund_case):
    refund, fetch_charge = (
        create_refund_case().request_refund(30_00).inject_fault("pending"),
        StripeGateway.fetch_charge,
    )
    refund.run_due_jobs()

    with mock.patch.object(StripeGateway, "fetch_charge", lambda *args: replace(fetch_charge(*args), refunds=[])):
        refund.run_due_jobs(hours=25)

    assert refund.refund_request_count == 1


def test_an_outdated_outcome_does_not_overwrite_a_newer_one(harness, create_refund_case):
    refund = create_refund_case().request_refund(30_00)
    refund.run_due_jobs()

    report_provider_outcome(refund.row, 0, StepOutcome(StepStatus.PENDING))

    assert (refund.row.state, refund.row.steps[0].progress) == ("succeeded", "succeeded")


def test_a_transition_from_an_outdated_row_conflicts(harness, create_refund_case):
    refund = create_refund_case().request_refund(30_00)
    outdated_row = refund.row
    refund.run_due_jobs()

    with pytest.raises(Conflict), journal_transaction():
        transition_action(outdated_row, State.WITHDRAWN, actor="customer")


def test_an_approved_action_expires_even_while_the_provider_is_unreachable(harness, create_refund_case, settings):
    refund = create_refund_case().request_refund(30_00)
    settings.STRIPE_API_BASE = f"http://127.0.0.1:{find_free_port()}"

    assert refund.run_due_jobs(hours=73) == ("expired", [])


def test_an_approval_just_before_the_deadline_still_runs(harness, create_refund_case):
    refund = create_refund_case(450_00).request_refund(450_00)
    with harness.travel_forward(hours=71, minutes=59):
        assert_ok(harness.sam.submit_decision("approve", refund.action))

    assert refund.run_due_jobs(hours=73) == ("succeeded", [450_00])


def test_a_second_escalation_reason_is_appended_to_the_first(harness, create_refund_case):
    refund = create_refund_case(450_00).request_refund(450_00)
    assert_ok(refund.chat.post(f"/conversations/{refund.chat.id}/person"))

    refund.run_due_jobs(hours=73)

    [follow_up] = FollowUp.objects.all()
    assert ("asked for a person" in follow_up.summary, "expired before" in follow_up.summary) == (True, True)


def test_a_recheck_raises_the_approvals_needed_by_a_waiting_action(harness, create_refund_case):
    refund = create_refund_case(450_00).request_refund(450_00)
    harness.set_policy(limits={"USD": {"customer_cents": 1, "shop_daily_cents": 1, "two_supervisors_above_cents": 1}})

    recheck_action(refund.row)

    assert assert_ok(harness.sam.submit_decision("approve", refund.action))["state"] == "awaiting_approval"


def test_a_supervisor_cannot_reopen_an_action_on_their_own_order(harness, create_refund_case):
    refund = create_refund_case(450_00).request_refund(450_00)
    assert_ok(harness.sam.submit_decision("reject", refund.action))
    buyer = harness.create_user("ada", "supervisor", email=refund.order["customer"]["email"])

    assert buyer.post(f"/actions/{refund.action['id']}/reopen").status_code == 403


def test_nobody_marks_their_own_refund_as_done(harness, create_refund_case):
    refund = create_refund_case(
        payments=[{"provider": "manual", "reference": "cash", "amount_cents": 100_00}]
    ).request_refund(30_00)
    harness.run_due_jobs()
    buyer = harness.create_user("ada", "supervisor", email=refund.order["customer"]["email"])

    with pytest.raises(NotAllowed):
        complete_manual_step(refund.row, 0, buyer.user, succeeded=True, note="Paid")


def test_a_card_whose_price_has_changed_cannot_be_confirmed(harness):
    order = harness.create_order(build_line("lamp", 79_00))
    chat = harness.start_chat(order)
    proposal = chat.propose_action(
        build_tool_use("return_items", order_id=order["number"], items=[{"sku": "lamp", "quantity": 1}])
    )
    chat.propose_and_confirm(build_refund_call(order, 10_00))

    assert chat.confirm_action(proposal)["state"] == "stale"
    assert assert_ok(chat.get(f"/actions/{proposal['id']}"))["explanation"].startswith("The order has changed")


def test_a_confirmed_return_goes_stale_when_less_turns_out_to_have_been_paid(harness):
    order = harness.create_order(build_line("lamp", 79_00), payments=[{"provider": "manual", "amount_cents": 79_00}])
    return_action = harness.start_chat(order).propose_and_confirm(
        build_tool_use("return_items", order_id=order["number"], items=[{"sku": "lamp", "quantity": 1}])
    )

    harness.update_order(order, payments=[{"provider": "manual", "amount_cents": 50_00}])

    assert harness.get_state(return_action) == "stale"


def test_a_change_to_an_order_names_the_rule_that_needs_a_supervisor(harness, create_refund_case):
    cancellation = create_refund_case(30_00, status="unshipped").approve_cancellation()

    assert [finding["rule"] for finding in cancellation.row.verdict["rules"]] == ["order_change"]
