from datetime import timedelta

import pytest
from django.utils import timezone

from support_agent.shop.models import Customer, Order, Payment, Variant
from tests.support.harness import assert_ok, build_line, build_order, build_refund_call, run_concurrently
from tests.support.model import build_tool_use


def build_payment(reference, cents=7900, **changes):
    return {"provider": "stripe", "reference": reference, "amount_cents": cents, **changes}


def build_product(name, *skus, **changes):
    variants = [{"sku": sku, "unit_cents": 500, "currency": "USD", **changes} for sku in skus]
    return {"id": name, "name": name.capitalize(), "variants": variants}


def test_order_round_trips_unchanged(harness):
    order = harness.create_order(number="#10/é 1", shipments=[{"carrier": "UPS", "tracking_number": "1Z"}])

    counts = assert_ok(harness.shop.post("/orders", harness.get_order(order)))

    assert counts == {"created": 0, "updated": 0, "unchanged": 1}


def test_batch_reports_created_updated_and_unchanged_counts(harness):
    unchanged_order = harness.create_order()
    changed_order = harness.create_order()
    batch = [unchanged_order, changed_order | {"note": "Ring twice"}, build_order()]

    assert assert_ok(harness.shop.post("/orders", batch)) == {"created": 1, "updated": 1, "unchanged": 1}


@pytest.mark.parametrize(
    ("change", "expected_detail"),
    [
        ({"status": "lost"}, "1.status"),
        ({"number": "NEW"}, "Order NEW appears twice"),
        ({"number": "OLD", "currency": "EUR"}, "currency cannot change"),
        ({"payments": [build_payment("ch_old")]}, "already belongs to order OLD"),
    ],
)
def test_one_invalid_order_rolls_back_the_batch(harness, change, expected_detail):
    harness.create_order(number="OLD", payments=[build_payment("ch_old")])

    response = harness.shop.post("/orders", [build_order(number="NEW"), build_order() | change])

    assert response.status_code == 400
    assert expected_detail in response.json()["detail"]
    assert (Order.objects.count(), Customer.objects.count()) == (1, 1)


def test_update_with_an_older_timestamp_is_ignored(harness):
    now = timezone.now()
    order = harness.create_order(updated_at=now.isoformat())
    original_order = harness.get_order(order)

    stale_fields = {
        "updated_at": (now - timedelta(seconds=1)).isoformat(),
        "customer": order["customer"] | {"name": "Old"},
    }
    harness.update_order(order, status="unshipped", payments=[build_payment("ch_more")], **stale_fields)

    assert harness.get_order(order) == original_order


def test_refunded_cents_is_a_lower_bound_that_includes_action_refunds(harness):
    order = harness.create_order()
    harness.approve_and_execute(harness.start_chat(order).propose_and_confirm(build_refund_call(order, 2000)))

    for reported_cents, expected_cents in [(0, 2000), (2000, 2000), (3000, 3000), (3000, 3000), (0, 3000)]:
        harness.update_order(order, payments=[order["payments"][0] | {"refunded_cents": reported_cents}])
        assert harness.get_order(order)["payments"][0]["refunded_cents"] == expected_cents


def test_update_does_not_remove_payments(harness):
    order = harness.create_order(times_charged=2)
    for payments in (order["payments"][:1], []):
        harness.update_order(order, payments=payments)
        assert len(harness.get_order(order)["payments"]) == 2


def test_update_does_not_revert_an_executed_cancellation(harness):
    order = harness.create_order(status="unshipped")
    cancel_call = build_tool_use("cancel_order", order_id=order["number"], reason="other")
    action = harness.start_chat(order).propose_and_confirm(cancel_call)
    assert harness.get_order(order)["hold"] is True
    assert harness.approve_and_execute(action) == "succeeded"

    harness.update_order(order, status="unshipped")

    assert (harness.get_order(order)["status"], harness.get_order(order)["hold"]) == ("cancelled", False)


def test_customer_change_makes_unsent_actions_stale(harness):
    order = harness.create_order(build_line("desk", 45000))
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 45000))
    assert_ok(harness.sam.submit_decision("approve", action))

    harness.update_order(order, customer={"email": "someone.else@example.org"})

    assert harness.get_state(action) == "stale"
    harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == []


def test_update_does_not_restore_erased_customer_data(harness):
    order = harness.create_order()
    Customer.objects.update(email=None, name="", erased_at=timezone.now())
    Order.objects.update(shipping_address=None)

    harness.update_order(order, note="Ada's side door", status="cancelled")

    stored = harness.get_order(order)
    assert (stored["status"], stored["note"], stored["shipping_address"]) == ("cancelled", "", None)
    assert list(Customer.objects.values_list("email", flat=True)) == [None]


def test_concurrent_batches_create_each_order_once(harness):
    shop = harness.shop
    batch = [build_order(payments=[build_payment(f"ch_{number}")]) for number in range(20)]

    responses = run_concurrently(*(lambda step=step: shop.post("/orders", batch[::step]) for step in (1, -1, 2, -3)))

    assert sum(assert_ok(response)["created"] for response in responses) == 20
    assert (Order.objects.count(), Payment.objects.count(), Customer.objects.count()) == (20, 20, 20)


def test_omitted_variant_is_kept_as_unavailable(harness):
    assert assert_ok(harness.shop.post("/products", [build_product("mug", "S", "L"), build_product("cap", "C")])) == {
        "saved": 2
    }
    assert_ok(harness.shop.post("/products", build_product("mug", "L", unit_cents=700)))

    variants = Variant.objects.order_by("sku").values_list("sku", "unit_cents", "available")
    assert list(variants) == [("C", 500, True), ("L", 700, True), ("S", 500, False)]


@pytest.mark.parametrize(
    ("second_product", "expected_detail"),
    [(build_product("mug", "L"), "Product mug appears twice."), (build_product("cap", "S"), "SKU S appears twice.")],
)
def test_duplicate_product_or_sku_in_a_batch_is_rejected(harness, second_product, expected_detail):
    response = harness.shop.post("/products", [build_product("mug", "S"), second_product])

    assert (response.status_code, response.json()["detail"]) == (400, expected_detail)
    assert not Variant.objects.exists()
