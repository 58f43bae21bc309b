from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import stripe

from payments_sim import ControlError


def test_a_payment_intent_accepts_partial_refunds_until_fully_refunded(api, control):
    intent_id = control.charge(1000, "JPY")["payment_intent"]
    params = {"payment_intent": intent_id, "amount": 300, "reason": "duplicate", "metadata": {"a": "é&"}}
    stored = api.refunds.retrieve(api.refunds.create(params).id)
    assert (stored.status, stored.currency, stored.reason) == ("succeeded", "jpy", "duplicate")
    assert stored.metadata.to_dict() == {"a": "é&"}
    charge = api.charges.retrieve(api.payment_intents.retrieve(intent_id).latest_charge)
    assert (charge.amount_refunded, charge.refunded) == (300, False)

    assert api.refunds.create({"payment_intent": intent_id}).amount == 700
    assert api.payment_intents.retrieve(intent_id, {"expand": ["latest_charge"]}).latest_charge.refunded
    with pytest.raises(stripe.InvalidRequestError) as exc_info:
        api.refunds.create({"payment_intent": intent_id})
    assert exc_info.value.code == "charge_already_refunded"


def test_concurrent_refunds_never_exceed_the_charge(refund_factory, control):
    with ThreadPoolExecutor(12) as pool:
        futures = [pool.submit(refund_factory, 300) for _ in range(12)]
    assert [future.exception().code for future in futures if future.exception()] == ["amount_too_large"] * 9
    assert len(control.refunds()) == 3


@pytest.mark.parametrize(
    ("params", "invalid_param"),
    [
        ({"amount": 0}, "amount"),
        ({"amount": -5}, "amount"),
        ({"amount": "1.5"}, "amount"),
        ({"reason": "because"}, "reason"),
        ({"colour": "red"}, "colour"),
        ({"metadata": {"note": "x" * 501}}, "metadata"),
        ({"expand": ["amount"]}, "expand"),
        ({"charge": "ch_missing"}, "charge"),
    ],
)
def test_an_invalid_parameter_is_reported_and_not_stored_under_the_key(refund_factory, control, params, invalid_param):
    with pytest.raises(stripe.InvalidRequestError) as exc_info:
        refund_factory(key="k", **params)
    assert exc_info.value.param == invalid_param
    assert control.refunds() == []
    assert refund_factory(key="k").status == "succeeded"


def test_refunds_are_listed_newest_first_in_pages(api, refund_factory, charge_id, control):
    refund_ids = [refund_factory(1).id for _ in range(13)][::-1]
    other_charge = control.charge(50)
    control.advance(100)
    latest_refund = control.outside_refund(other_charge["id"], 50)

    def list_ids(page):
        return [item.id for item in page.auto_paging_iter()]

    first_page = api.refunds.list({"charge": charge_id})
    assert (len(first_page.data), first_page.has_more) == (10, True)
    assert not api.refunds.list({"charge": charge_id, "limit": 13}).has_more
    assert list_ids(first_page) == refund_ids
    assert list_ids(api.refunds.list({"limit": 4})) == [latest_refund["id"], *refund_ids]
    assert list_ids(api.refunds.list({"payment_intent": other_charge["payment_intent"]})) == [latest_refund["id"]]
    assert list_ids(api.refunds.list({"created": {"gte": latest_refund["created"]}})) == [latest_refund["id"]]
    assert list_ids(api.refunds.list({"created": {"lt": latest_refund["created"]}})) == refund_ids
    assert [item["id"] for item in control.refunds(charge_id)] == refund_ids[::-1]

    assert "refunds" not in api.charges.retrieve(charge_id)
    embedded_page = api.charges.retrieve(charge_id, {"expand": ["refunds"]}).refunds
    assert (len(embedded_page.data), embedded_page.has_more) == (10, True)
    assert list_ids(embedded_page) == refund_ids
    with pytest.raises(stripe.InvalidRequestError, match="limit"):
        api.refunds.list({"limit": 101})


def test_a_disputed_charge_is_refundable_only_once_the_dispute_is_won(api, refund_factory, charge_id, control):
    dispute_id = control.dispute(charge_id)["id"]
    assert api.charges.retrieve(charge_id).disputed
    disputes = api.disputes.list({"charge": charge_id})
    assert [(item.id, item.is_charge_refundable) for item in disputes] == [(dispute_id, False)]
    with pytest.raises(stripe.InvalidRequestError, match="charged back"):
        refund_factory()

    control.close_dispute(dispute_id, won=True)
    assert api.disputes.retrieve(dispute_id).is_charge_refundable
    assert refund_factory().status == "succeeded"

    control.close_dispute(control.dispute(charge_id)["id"], won=False)
    with pytest.raises(stripe.InvalidRequestError) as exc_info:
        refund_factory()
    assert exc_info.value.code == "charge_disputed"


def test_a_request_without_an_api_key_gets_401(simulator, charge_id, control):
    assert requests.post(f"{simulator.url}/v1/refunds", {"charge": charge_id}).status_code == 401
    assert control.refunds() == []


def test_an_unknown_object_gets_404(api):
    with pytest.raises(stripe.InvalidRequestError) as exc_info:
        api.refunds.retrieve("re_missing")
    assert (exc_info.value.http_status, exc_info.value.code) == (404, "resource_missing")


def test_creating_a_charge_with_an_existing_id_is_idempotent(control):
    charge = control.charge(500, id="ch_a")
    assert (charge["id"], charge["payment_intent"]) == ("ch_a", "pi_a")
    assert control.charge(900, id="ch_a") == control.charge(900, id="pi_a") == charge


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        (lambda control, charge_id: control.charge(1.5), "amount"),
        (lambda control, charge_id: control.charge(1, "dollars"), "currency"),
        (lambda control, charge_id: control.fault(charge_id, "unknown_kind"), "kinds"),
        (lambda control, charge_id: control.fault("ch_missing", "delay"), "No such charge"),
        (lambda control, charge_id: control.chaos(2, ["delay"], 1), "rate"),
        (lambda control, charge_id: control.advance(-1), "seconds"),
        (lambda control, charge_id: control.outside_refund(charge_id, 1001), "1000 left"),
    ],
)
def test_an_invalid_control_call_raises_control_error(control, charge_id, call, expected_message):
    with pytest.raises(ControlError, match=expected_message):
        call(control, charge_id)
