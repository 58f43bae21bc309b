"""Mapping and upserting Shopify orders."""

from datetime import timedelta

import pytest
from django.utils import timezone

from support_agent.importing.parsers.orders import build_single_payment
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order, Refund, Variant
from support_agent.shop.schemas import OrderData
from support_agent.shop.services.orders import upsert_orders
from tests.integrations.shopify.fake.records import build_line_item, build_timestamp, build_variant, get_numeric_id
from tests.integrations.shopify.merchant import build_address_call, build_cancel_call, build_refund_call
from tests.support.harness import build_line, build_order


def get_order_row(order):
    return Order.objects.get(pk=order["name"])


def get_line_amounts(order):
    return [(line["sku"], line["quantity"], line["paid_cents"]) for line in get_order_row(order).lines]


def import_order(order, **changes):
    fields = {"number": order["name"], "email": order["email"], "status": "unshipped"}
    body = build_order(build_line("lamp", 79_00), **fields, payments=build_single_payment(order["name"], [], 79_00, 0))
    upsert_orders([OrderData.model_validate(body | changes)], from_file=True)


@pytest.mark.parametrize(
    ("taxes_included", "lamp_cents", "total_cents"), [(False, 96_00, 132_00), (True, 80_00, 116_00)]
)
def test_each_line_keeps_its_own_discount_and_tax(merchant, taxes_included, lamp_cents, total_cents):
    lines = build_line_item("lamp", "50.00", 2, discount="20.00", tax="16.00"), build_line_item("book", "30.00")
    order = merchant.create_order(*lines, shipping="6.00", taxesIncluded=taxes_included)

    assert get_line_amounts(order) == [("lamp", 2, lamp_cents), ("book", 1, 30_00)]
    assert get_order_row(order).total_cents == total_cents
    assert merchant.get_payments(order) == [("shopify", total_cents, 0)]


def test_units_removed_by_an_order_edit_are_excluded(merchant):
    order = merchant.create_order(
        build_line_item("mug", "20.00", 3, discount="6.00"), build_line_item("book", "30.00"), shipping="5.00"
    )
    order.lines[0]["currentQuantity"], order.lines[1]["currentQuantity"] = 2, 0
    merchant.sync_order(order)

    assert (get_line_amounts(order), get_order_row(order).total_cents) == ([("mug", 2, 36_00)], 41_00)


def test_missing_and_shared_skus_get_distinct_aliases(merchant, store):
    without_sku, small, large = build_variant(None), build_variant("tee"), build_variant("tee", "30.00")
    store.create_product("Tee", small, large)
    store.create_product("Cap", without_sku, build_variant("cap"))
    store.create_product("Hat", hat := build_variant("cap"))
    variants = (without_sku, large, hat)
    lines = [build_line_item(variant["sku"], variant["price"], variant=variant) for variant in variants]
    order = store.create_order(*lines, custom := build_line_item(None, "1.00", variant=None, product=None))
    merchant.run_connect_command()

    skus = [f"variant-{get_numeric_id(variant)}" for variant in variants]
    assert [sku for sku, *_ in get_line_amounts(order)] == [*skus, f"item-{get_numeric_id(custom)}"]
    assert [Variant.objects.get(sku=sku).product.name for sku in [*skus, "cap"]] == ["Cap", "Tee", "Hat", "Cap"]


def test_line_items_are_fetched_across_pages(merchant):
    order = merchant.create_order(*(build_line_item(f"part-{index}", "1.00") for index in range(75)))

    assert (len(get_line_amounts(order)), get_order_row(order).shipping_cents) == (75, 0)


def test_gift_cards_and_tagged_products_are_final_sale(merchant):
    order = merchant.create_order(
        build_line_item("card", "25.00", isGiftCard=True),
        build_line_item("vase", "9.00", tags=["Final-Sale"]),
        build_line_item("mug", "5.00"),
    )

    assert [line["final_sale"] for line in get_order_row(order).lines] == [True, True, False]


def test_only_successful_sales_and_captures_are_payments(merchant, store):
    order = store.create_order(paid=False)
    for kind, status in (("SALE", "FAILURE"), ("SALE", "PENDING"), ("AUTHORIZATION", "SUCCESS")):
        order.add_transaction(kind, "79.00", status)
    cash_sale = order.add_transaction("SALE", "100.00", gateway="manual")
    order.add_transaction("CHANGE", "21.00", gateway="manual", parent=cash_sale)

    assert merchant.get_payments(merchant.sync_order(order)) == [("manual", 79_00, 0)]


def test_external_store_credit_is_allocated_across_payments(merchant, store):
    order = store.create_order(paid=False)
    order.add_transaction("SALE", "29.00", gateway="gift_card")
    order.add_transaction("SALE", "50.00")
    order.add_refund("60.00", to_credit=True)

    assert merchant.get_payments(merchant.sync_order(order)) == [("shopify", 29_00, 29_00), ("shopify", 50_00, 31_00)]


def test_an_old_refund_counts_towards_the_total_but_creates_no_refund_row(merchant, store):
    order = store.create_order(days_ago=200)
    order.add_refund("9.00", days_ago=190)

    assert merchant.get_payments(merchant.sync_order(order)) == [("shopify", 79_00, 9_00)]
    assert Refund.objects.count() == 0


def test_order_status_follows_its_fulfillments(merchant):
    order = merchant.create_order(lamp := build_line_item("lamp", "10.00"), mug := build_line_item("mug", "5.00"))
    order.add_fulfillment(status="CANCELLED")["items"] = []
    statuses = [merchant.get_order(merchant.sync_order(order))["status"]]
    order.add_delivery((lamp, 1), days_ago=3)
    statuses.append(merchant.get_order(merchant.sync_order(order))["status"])
    second = order.add_fulfillment((mug, 1), displayStatus="IN_TRANSIT")
    statuses.append(merchant.get_order(merchant.sync_order(order))["status"])

    second.update(displayStatus="DELIVERED", deliveredAt=build_timestamp())
    merchant.run_due_jobs(days=1, minutes=1)  # no webhook, and the order's `updatedAt` is unchanged

    stored_order = merchant.get_order(order)
    assert [*statuses, stored_order["status"]] == ["unshipped", "shipped", "shipped", "delivered"]
    assert stored_order["shipments"][0] == {
        "carrier": "UPS",
        "tracking_number": "1Z999",
        "url": "https://carrier.example/1Z999",
    }
    assert not stored_order["delivery_estimated"]
    assert timezone.now() - get_order_row(order).delivered_at < timedelta(minutes=1)


@pytest.mark.parametrize(("display_status", "status"), [("FULFILLED", "delivered"), ("IN_TRANSIT", "shipped")])
def test_an_untracked_shipment_is_presumed_delivered_after_a_week(merchant, store, display_status, status):
    order = store.create_order()
    order.add_fulfillment(displayStatus=display_status)
    merchant.run_connect_command()
    assert get_order_row(order).status == "shipped"

    merchant.run_due_jobs(days=8)

    assert (get_order_row(order).status, get_order_row(order).delivery_estimated) == (status, status == "delivered")


def test_invalid_optional_fields_do_not_prevent_the_upsert(merchant, store):
    order = store.create_order(email="not an address", customer=None, shippingAddress=None, note="\x00" + "x" * 20_000)
    order.add_fulfillment(trackingInfo=[{"company": None, "number": None, "url": "carrier.example/1"}])
    stored_order = merchant.get_order(merchant.sync_order(order))

    assert stored_order["customer"]["email"] == ""
    assert len(stored_order["note"]) == 10_000
    assert stored_order["shipping_address"] is None


def test_an_imported_order_gets_its_shopify_payments_and_keeps_them(merchant, store):
    order = store.create_order(paid=False, delivered=True)
    order.add_transaction("SALE", "29.00", gateway="gift_card")
    order.add_transaction("SALE", "50.00")
    import_order(order)
    merchant.run_connect_command()
    import_order(order)

    assert merchant.get_payments(order) == [("shopify", 50_00, 0), ("shopify", 29_00, 0)]
    assert Ledger.from_order(get_order_row(order)).surplus_cents == 0
    action = merchant.create_approved_action(order, build_refund_call(order, 40_00))
    assert (merchant.run_due_jobs(action), order.refunded_amounts) == ("succeeded", ["40.00"])


def test_an_action_on_an_unlinked_imported_order_finds_it_by_name(merchant, store):
    other, order = store.create_order(name="#1001-A"), store.create_order(name="#1001")
    import_order(order)
    action = merchant.create_approved_action(order, build_cancel_call(order))
    merchant.run_due_jobs()
    store.run_jobs()

    assert merchant.run_due_jobs(action, minutes=1) == "succeeded"
    assert order.refunded_amounts == ["79.00"]
    assert other["cancelledAt"] is None


def test_a_change_to_an_order_that_shopify_does_not_return_is_manual(merchant, store):
    import_order(order := store.create_order(days_ago=90))
    store.scopes.remove("read_all_orders")
    action = merchant.create_approved_action(order, build_address_call(order))

    assert merchant.run_due_jobs(action) == "pending"
    assert merchant.harness.get_open_follow_up_kinds() == ["by_hand"]


def test_a_stored_stripe_charge_is_not_counted_again(merchant, store):
    import_order(order := store.create_order(), payments=build_single_payment("", ["ch_1"], 79_00, 0))

    assert merchant.get_payments(merchant.sync_order(order)) == [("stripe", 79_00, 0)]


def test_a_conflicting_order_is_reported_and_skipped(merchant, store):
    import_order(store.create_order(name="#1", currency="EUR"))
    first = store.create_order(name="#2")
    store.create_order(build_line_item("desk", "400.00"), name="#2")

    output = merchant.run_connect_command()

    assert "Orders read: 3. Left out: 2." in output
    assert "its currency cannot change" in output
    assert "another Shopify order has the same name" in output
    assert (get_line_amounts(first), merchant.harness.get_open_follow_up_kinds()) == ([("lamp", 1, 79_00)], ["shopify"])


def test_follow_up_keys_for_skipped_orders_keep_their_released_spelling(merchant, store):
    import_order(conflicting_order := store.create_order(currency="EUR"))
    merchant.sync_order(conflicting_order)
    merchant.create_order(name="#" * 1000)

    assert merchant.get_follow_up_keys() == ["order IntakeError", "order ValidationError"]
