"""Execution is exactly-once when a worker is killed, stalls or runs concurrently with another."""

from functools import partial
from uuid import UUID

import pytest

from approvals.models import Action
from approvals.services.execution import process_action
from tests.support.harness import run_concurrently


@pytest.mark.parametrize(
    ("when", "method"), [("after", "fetch_charge"), ("before", "create_refund"), ("after", "create_refund")]
)
def test_a_worker_killed_around_a_provider_call_results_in_one_refund(
    harness, create_refund_case, kill_worker, when, method
):
    refund = create_refund_case().request_refund(30_00)
    kill_worker(when, method)
    assert refund.run_due_jobs(seconds=20)[0] != "succeeded"  # the lease has not expired

    harness.provider.advance(25 * 3600)  # expires the idempotency key

    assert (refund.run_due_jobs(minutes=1), refund.refund_request_count) == (("succeeded", [30_00]), 1)
    assert len(refund.find_system_messages("has been refunded")) == 1


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize(
    ("method", "nth"), [("fetch_charge", 3), ("create_refund", 1), ("fetch_charge", 4), ("create_refund", 2)]
)
def test_a_cancellation_interrupted_between_steps_resumes(harness, create_refund_case, kill_worker, when, method, nth):
    cancellation = create_refund_case(status="unshipped", charges=[60_00, 40_00]).approve_cancellation()
    kill_worker(when, method, nth)
    harness.provider.advance(25 * 3600)

    assert cancellation.run_due_jobs(minutes=1) == ("succeeded", [60_00, 40_00])
    assert (len(harness.endpoint.calls), harness.get_order(cancellation.order)["status"]) == (1, "cancelled")


@pytest.mark.parametrize("response_status", [None, 500, 302])
def test_no_refund_is_sent_until_the_shop_confirms_the_cancellation(harness, create_refund_case, response_status):
    cancellation = create_refund_case(status="unshipped").approve_cancellation()
    harness.endpoint.statuses.append(response_status)

    assert cancellation.run_due_jobs() == ("unknown", [])
    assert cancellation.run_due_jobs(minutes=1) == ("succeeded", [100_00])
    assert harness.endpoint.calls[0] == harness.endpoint.calls[1]


def test_a_cancellation_that_the_shop_rejects_refunds_nothing(harness, create_refund_case):
    cancellation = create_refund_case(status="unshipped").approve_cancellation()
    harness.endpoint.statuses.append(409)

    assert (cancellation.run_due_jobs(), harness.get_open_follow_up_kinds()) == (("failed", []), ["failed"])


@pytest.mark.parametrize("cents", [100_00, 90_00])
def test_an_external_refund_during_cancellation_is_not_duplicated(harness, create_refund_case, cents):
    cancellation = create_refund_case(status="unshipped").approve_cancellation()
    harness.endpoint.statuses.append(lambda: harness.provider.outside_refund(cancellation.charge, cents) and 200)

    assert (cancellation.run_due_jobs(), cancellation.refund_request_count) == (("pending", [cents]), 0)
    assert harness.get_open_follow_up_kinds() == ["by_hand"]


@pytest.mark.parametrize(
    ("method", "when"), [("fetch_charge", "after"), ("create_refund", "before"), ("create_refund", "after")]
)
def test_a_worker_that_resumes_after_losing_its_lease_changes_nothing(
    harness, create_refund_case, intercept_gateway, method, when
):
    refund = create_refund_case().request_refund(30_00)

    def finish_on_another_worker():
        assert refund.run_due_jobs(minutes=1) == ("succeeded", [30_00])

    with intercept_gateway(method, **{when: finish_on_another_worker}):
        assert refund.run_due_jobs() == ("succeeded", [30_00])
    assert refund.stored_refunds == [("card", 30_00, "succeeded")]
    assert len(refund.find_system_messages("has been refunded")) == 1


def test_an_action_withdrawn_after_a_worker_claims_it_is_not_paid(harness, create_refund_case, intercept_gateway):
    refund = create_refund_case().request_refund(30_00)

    with intercept_gateway("fetch_charge", after=lambda: refund.chat.submit_decision("withdraw", refund.action)):
        assert refund.run_due_jobs() == ("withdrawn", [])


def test_a_task_delivered_to_many_workers_sends_one_refund(harness, create_refund_case):
    refund = create_refund_case().request_refund(30_00)

    run_concurrently(*[partial(process_action, UUID(refund.action["id"]))] * 6)

    assert (harness.get_state(refund.action), refund.refund_request_count) == ("succeeded", 1)


def test_a_task_delivered_before_approval_does_nothing(harness, create_refund_case):
    refund = create_refund_case(500_00).request_refund(200_00)

    process_action(UUID(refund.action["id"]))

    assert (refund.run_due_jobs(), refund.refund_request_count) == (("awaiting_approval", []), 0)


def test_concurrent_votes_produce_one_decision(harness, create_refund_case):
    refund = create_refund_case(500_00).request_refund(200_00)
    sam, sue = harness.sam, harness.sue
    decisions = [(sam, "approve"), (sam, "approve"), (sue, "reject")]

    responses = run_concurrently(*(partial(client.submit_decision, verb, refund.action) for client, verb in decisions))

    assert sorted(response.status_code for response in responses) == [200, 409, 409]
    assert refund.run_due_jobs() == (("rejected", []) if responses[2].status_code == 200 else ("succeeded", [200_00]))


def test_an_unexpected_exception_is_retried(harness, create_refund_case, intercept_gateway):
    refund = create_refund_case().request_refund(30_00)

    with intercept_gateway(after=lambda: 1 / 0):
        assert refund.run_due_jobs()[0] == "unknown"
    assert (refund.run_due_jobs(minutes=1), refund.refund_request_count) == (("succeeded", [30_00]), 1)


def test_a_database_restored_from_before_a_step_finds_that_steps_refund(harness, create_refund_case, kill_worker):
    cancellation = create_refund_case(status="unshipped").approve_cancellation()
    kill_worker("before", "fetch_charge", 2)
    backup = Action.objects.values().get()
    with harness.travel_forward(minutes=1):
        kill_worker("after")
    Action.objects.update(**backup)

    assert cancellation.run_due_jobs(minutes=2) == ("succeeded", [100_00])
    assert cancellation.stored_refunds == [("card", 100_00, "succeeded")]
