from concurrent.futures import ThreadPoolExecutor

import pytest
import stripe

from tests.support.processes import wait_until

DAY_SECONDS = 24 * 60 * 60


def request_refund_status(refund_factory, **params):
    try:
        return refund_factory(**params).last_response.code
    except stripe.StripeError as error:
        return error.http_status


def test_a_key_replays_its_response_for_24_hours_and_then_expires(refund_factory, control):
    original = refund_factory(key="k")
    control.settle(original.id, "failed")
    control.advance(DAY_SECONDS - 60)
    replayed = refund_factory(key="k")
    assert (replayed.id, replayed.status) == (original.id, "succeeded")
    assert replayed.last_response.headers["Idempotent-Replayed"] == "true"
    assert "Idempotent-Replayed" not in original.last_response.headers
    with pytest.raises(stripe.IdempotencyError):
        refund_factory(101, key="k")
    control.advance(60)
    assert refund_factory(key="k").id != original.id


@pytest.mark.parametrize(
    ("kind", "first_status", "first_refund_count", "retry_status", "final_refund_count"),
    [
        ("unreachable", None, 0, 200, 1),
        ("lost_answer", None, 1, 200, 1),
        ("expired_key", None, 1, 200, 2),
        ("cached_500", 500, 0, 500, 0),
        ("paid_500", 500, 1, 500, 1),
        ("conflict", 409, 0, 200, 1),
        ("rate_limit", 429, 0, 200, 1),
        ("decline", 400, 0, 400, 0),
    ],
)
def test_each_fault_determines_the_status_and_refund_count_of_a_request_and_its_retry(
    refund_factory, charge_id, control, kind, first_status, first_refund_count, retry_status, final_refund_count
):
    control.fault(charge_id, kind)
    assert request_refund_status(refund_factory, key="k") == first_status
    assert len(control.refunds()) == first_refund_count
    assert request_refund_status(refund_factory, key="k") == retry_status
    assert len(control.refunds()) == final_refund_count
    assert control.requests(charge_id) == 2


def test_faults_are_consumed_in_order_and_only_on_their_charge(refund_factory, charge_id, control):
    control.fault(charge_id, "rate_limit", "conflict")
    assert request_refund_status(refund_factory, charge=control.charge(100)["id"]) == 200
    assert [request_refund_status(refund_factory) for _ in range(3)] == [429, 409, 200]


def test_a_delay_fault_creates_the_refund_before_the_client_times_out(
    api_factory, simulator, refund_factory, charge_id, control
):
    control.fault(charge_id, "delay", seconds=30)
    api = api_factory(simulator.url, timeout=0.5)
    with pytest.raises(stripe.APIConnectionError):
        api.refunds.create({"charge": charge_id, "amount": 100}, {"idempotency_key": "k"})
    [refund] = control.refunds()
    assert refund_factory(key="k").id == refund["id"]


def test_a_retry_during_a_slow_start_gets_409(refund_factory, charge_id, control):
    control.fault(charge_id, "slow_start", seconds=1.5)
    with ThreadPoolExecutor() as pool:
        slow_request = pool.submit(refund_factory, key="k")
        wait_until(lambda: control.requests(charge_id) or slow_request.done())
        with pytest.raises(stripe.APIError) as exc_info:
            refund_factory(key="k")
        assert control.refunds() == []
    assert (exc_info.value.http_status, exc_info.value.error.code) == (409, "idempotency_key_in_use")
    assert refund_factory(key="k").id == slow_request.result().id


def test_a_pending_refund_reserves_its_amount_until_it_settles(api, refund_factory, charge_id, control):
    control.fault(charge_id, "pending", "pending")
    settled_by_clock = refund_factory(500)
    settled_manually = refund_factory(500)
    assert (settled_by_clock.status, request_refund_status(refund_factory)) == ("pending", 400)
    control.settle(settled_manually.id, "failed")
    control.advance(DAY_SECONDS)
    assert [item["status"] for item in control.refunds()] == ["succeeded", "failed"]
    assert api.charges.retrieve(charge_id).amount_refunded == 500


def test_a_late_failure_restores_the_refundable_amount(api, refund_factory, charge_id, control):
    control.fault(charge_id, "late_failure")
    refund = refund_factory(1000)
    control.advance(2 * DAY_SECONDS)
    assert api.refunds.retrieve(refund.id).status == "succeeded"
    control.advance(DAY_SECONDS)
    assert api.refunds.retrieve(refund.id).failure_reason == "expired_or_canceled_card"
    assert refund_factory(1000).status == "succeeded"


def test_chaos_is_deterministic_for_a_seed_and_can_be_disabled(refund_factory, control):
    def collect_statuses(rate, seed):
        control.chaos(rate, ["conflict", "rate_limit"], seed)
        return [request_refund_status(refund_factory, amount=1) for _ in range(20)]

    statuses = collect_statuses(0.5, seed=1)
    assert set(statuses) == {200, 409, 429}
    assert collect_statuses(0.5, seed=1) == statuses != collect_statuses(0.5, seed=2)
    assert set(collect_statuses(0, seed=1)) == {200}
