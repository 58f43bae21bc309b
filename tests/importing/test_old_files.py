"""Importing a stale file over newer data from the API or from executed actions."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.harness import DEFAULT_ADDRESS, build_refund_call
from tests.support.model import build_tool_use

ORDER_A1 = {"number": "A-1"}


def list_payments(harness):
    payments = harness.get_order(ORDER_A1)["payments"]
    return [(payment["provider"], payment["amount_cents"], payment["refunded_cents"]) for payment in payments]


@pytest.mark.parametrize("status", ["unshipped", "shipped", "delivered", "cancelled"])
def test_a_stale_file_does_not_overwrite_data_from_the_api(harness, import_orders, status):
    row = {"status": status, "ship_line1": "1 Old Road", "shipped_at": "2026-07-04", "customer_name": "A. Old"}
    import_orders(row)
    shipments = [{"carrier": "UPS", "tracking_number": "1Z"}]
    harness.create_order(number="A-1", shipments=shipments, shipped_at="2026-07-05T00:00:00Z", note="Side door")
    before = harness.get_order(ORDER_A1)

    assert "1 unchanged" in import_orders(row)
    assert harness.get_order(ORDER_A1) == before


def test_an_estimated_delivery_does_not_override_a_shipped_status_from_the_api(harness, import_orders):
    harness.create_order(number="A-1", status="shipped")

    import_orders({"shipped_at": "2026-07-04"})
    stored = harness.get_order(ORDER_A1)
    assert (stored["status"], stored["delivered_at"]) == ("shipped", None)

    import_orders({"delivered_at": "2026-07-06"})
    stored = harness.get_order(ORDER_A1)
    assert (stored["status"], stored["delivered_at"]) == ("delivered", "2026-07-06T00:00:00Z")


def test_a_later_file_updates_fields_and_keeps_those_that_it_omits(harness, import_orders):
    import_orders({"delivered_at": "2026-07-06", "tracking_number": "1Z", "ship_line1": "1 Main St"})
    import_orders({"email": "right@example.org"})

    stored = harness.get_order(ORDER_A1)
    assert stored["customer"]["email"] == "right@example.org"
    assert (stored["delivered_at"], stored["delivery_estimated"]) == ("2026-07-06T00:00:00Z", False)
    assert (stored["shipments"][0]["tracking_number"], stored["shipping_address"]["line1"]) == ("1Z", "1 Main St")


def test_an_earlier_file_does_not_revert_the_status(harness, import_orders):
    import_orders({})
    assert "1 unchanged" in import_orders({"status": "unshipped", "email": "old@example.org"})


def test_a_file_with_a_newer_updated_at_overwrites_the_order(harness, import_orders):
    harness.create_order(number="A-1")
    import_orders({"email": "new@example.org", "updated_at": (timezone.now() + timedelta(minutes=1)).isoformat()})

    assert harness.get_order(ORDER_A1)["customer"]["email"] == "new@example.org"


def test_a_stale_file_does_not_revert_an_executed_address_change(harness, import_orders):
    row = {"status": "unshipped", "ship_line1": "1 Old Road", "ship_country": "GB"}
    import_orders(row)
    tool_use = build_tool_use("change_address", order_id="A-1", address=DEFAULT_ADDRESS)
    action = harness.start_chat(harness.get_order(ORDER_A1)).propose_and_confirm(tool_use)
    assert harness.approve_and_execute(action) == "succeeded"

    import_orders(row)

    assert harness.get_order(ORDER_A1)["shipping_address"]["line1"] == DEFAULT_ADDRESS["line1"]


@pytest.mark.parametrize("charges", [[7900], [3000, 4900], [7000]])
def test_a_payment_from_both_a_file_and_the_api_is_not_a_duplicate_charge(harness, import_orders, charges):
    import_orders({})
    order = harness.create_order(number="A-1", charges=charges)
    import_orders({})
    import_orders({"payment_reference": order["payments"][0]["reference"]})

    assert sorted(list_payments(harness)) == [("stripe", cents, 0) for cents in charges]
    refund_call = build_refund_call(order, 100, "duplicate_charge")
    assert harness.start_chat(order).get_tool_error(refund_call) == "NOT_A_DUPLICATE"


def test_the_refunded_total_of_a_file_is_counted_once_across_all_payments(harness, import_orders):
    order = harness.create_order(number="A-1", times_charged=2)
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 7900, "duplicate_charge"))
    harness.approve_and_execute(action)

    import_orders({"payment_refunded": "79.00"})

    assert list_payments(harness) == [("stripe", 7900, 0), ("stripe", 7900, 7900)]


def test_a_refund_recorded_only_in_a_file_is_stored(harness, import_orders):
    harness.create_order(number="A-1")
    import_orders({"payment_refunded": "20.00"})

    assert list_payments(harness) == [("stripe", 7900, 2000)]
