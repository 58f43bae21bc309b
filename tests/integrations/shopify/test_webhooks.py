"""Webhooks trigger syncs, and the periodic catch-up finds the changes that they miss."""

import pytest
from django.db import connection

from support_agent.integrations.shopify.models import OrderLink
from support_agent.integrations.shopify.services.orders import fetch_order, upsert_shopify_order
from support_agent.integrations.shopify.services.sync import sync_order_if_due
from support_agent.integrations.shopify.services.webhooks import ORDER_TOPICS
from support_agent.shop.models import Order, Variant
from tests.integrations.shopify.fake.records import build_timestamp, build_variant, get_numeric_id
from tests.support.harness import assert_ok


@pytest.mark.parametrize("topic", ORDER_TOPICS)
def test_each_topic_syncs_the_order_and_ignores_the_payload_data(merchant, store, topic):
    order = store.create_order()
    ids = {"id": get_numeric_id(order)} if topic.startswith("orders/") else {"id": 5, "order_id": get_numeric_id(order)}
    for _ in range(2):
        assert_ok(merchant.post_webhook(topic, ids | {"email": "other@example.org", "cancelled_at": build_timestamp()}))
    assert store.request_counts.total() == 0

    merchant.run_due_jobs()

    stored_order = merchant.get_order(order)
    assert stored_order["status"] == "unshipped"
    assert stored_order["customer"]["email"] == order["email"]
    assert store.request_counts["Order"] == 1


@pytest.mark.parametrize("signing", [{"secret": "wrong"}, {"secret": ""}, {"shop": "other.myshopify.com"}])
def test_a_webhook_with_a_wrong_signature_or_shop_is_rejected(merchant, signing):
    assert merchant.post_webhook("orders/create", {"id": 1}, **signing).status_code == 401
    assert OrderLink.objects.count() == 0


def test_webhooks_are_rejected_when_shopify_is_not_configured(merchant, settings):
    settings.SHOPIFY_SHOP = settings.SHOPIFY_CLIENT_SECRET = ""

    assert merchant.post_webhook("orders/create", {"id": 1}, secret="", shop="").status_code == 401


@pytest.mark.parametrize("topic", ["orders/create", "customers/redact"])
@pytest.mark.parametrize("body", [b"{", b"\xff", b"[]", b"7", b"{}", b'{"id": 1e30}'])
def test_a_malformed_body_gets_a_400(merchant, topic, body):
    assert merchant.post_webhook(topic, body).status_code == 400


def test_an_unknown_topic_or_order_is_ignored(merchant):
    assert_ok(merchant.post_webhook("themes/update", {"id": 1}))
    assert_ok(merchant.post_webhook("orders/updated", {"id": 1}))
    merchant.run_due_jobs()

    assert (Order.objects.count(), OrderLink.objects.get().due_at) == (0, None)


def test_an_older_fetch_does_not_overwrite_a_newer_one(merchant, store):
    order = store.create_order(days_ago=1)
    stale_order = fetch_order(get_numeric_id(order))
    order.add_delivery()
    merchant.sync_order(order)

    upsert_shopify_order(stale_order)

    assert merchant.get_order(order)["status"] == "delivered"


def test_a_sync_request_during_a_sync_causes_another(merchant, store):
    order = store.create_order()

    def ship_during_sync():
        order.add_fulfillment()
        assert_ok(merchant.post_webhook("fulfillments/create", {"order_id": get_numeric_id(order)}))
        sync_order_if_due(get_numeric_id(order))  # a second worker, which must fail to acquire the lease
        connection.close()

    store.inject_fault("Order", ship_during_sync)

    assert (merchant.get_order(merchant.sync_order(order))["status"], store.request_counts["Order"]) == ("shipped", 2)


@pytest.mark.parametrize("fault", ["unavailable", "throttled"])
def test_a_failed_sync_is_retried(merchant, store, fault):
    store.inject_fault("Order", fault)
    order = merchant.create_order()
    assert Order.objects.count() == 0

    merchant.run_due_jobs(seconds=5)

    assert merchant.get_order(order)["status"] == "unshipped"


def test_the_catch_up_finds_changes_that_had_no_webhook(merchant, store):
    synced_order = store.create_order()
    merchant.run_connect_command()
    synced_order.add_refund("9.00")
    late_order = store.create_order(days_ago=5 / 1440)  # indexed for search only after newer orders
    store.create_product("Mug", build_variant("mug"))

    merchant.run_due_jobs(minutes=6)

    assert merchant.get_payments(synced_order) == [("shopify", 79_00, 9_00)]
    assert merchant.get_payments(late_order) == [("shopify", 79_00, 0)]
    assert Variant.objects.get().sku == "mug"


def test_a_failing_feed_opens_a_follow_up_until_it_succeeds(merchant, store):
    merchant.run_connect_command()
    store.inject_fault("Orders", *["unavailable"] * 5)
    for minutes in range(6, 11):
        merchant.run_due_jobs(minutes=minutes)
    [summary] = merchant.get_follow_up_summaries()
    assert "orders from Shopify may be out of date" in summary
    assert merchant.get_follow_up_keys() == ["Feed orders"]

    merchant.run_due_jobs(minutes=20)

    assert merchant.get_follow_up_summaries() == []


def test_product_webhooks_sync_the_product(merchant, store):
    product = store.create_product("Mug", mug := build_variant("mug"))

    def sync_product(topic):
        assert_ok(merchant.post_webhook(topic, {"id": get_numeric_id(product)}))
        merchant.run_due_jobs()
        return Variant.objects.values_list("unit_cents", "available", "options").get()

    assert sync_product("products/create") == (20_00, True, {"Size": "M"})
    mug["price"] = "25.50"
    assert sync_product("products/update")[:2] == (25_50, True)
    store.products.clear()
    assert sync_product("products/delete")[:2] == (25_50, False)
