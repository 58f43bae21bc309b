"""The `connect_shopify` command, and the settings that it requires."""

import subprocess
import sys
from contextlib import nullcontext
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.management import CommandError
from django.utils import timezone

from support_agent.integrations.shopify.graphql import pagination
from support_agent.integrations.shopify.models import Feed
from support_agent.integrations.shopify.services import feeds
from support_agent.integrations.shopify.services.webhooks import ORDER_TOPICS, PRODUCT_TOPICS
from support_agent.integrations.shopify.tasks import refresh_webhooks
from support_agent.shop.models import Order, Product, Variant
from tests.integrations.shopify.fake.records import build_variant
from tests.integrations.shopify.fake.store import DOMAIN
from tests.support.processes import ROOT

TOPIC_COUNT = len(ORDER_TOPICS | PRODUCT_TOPICS)


@pytest.fixture
def small_pages(monkeypatch):
    monkeypatch.setattr(pagination, "PAGE_SIZE", 8)


def test_connecting_loads_everything_and_is_idempotent(merchant, store):
    store.create_product("Screw", *(build_variant(f"screw-{index}") for index in range(60)))
    store.create_product("Secret", build_variant("secret"), status="DRAFT")
    store.create_order(days_ago=400)

    first_output, second_output = merchant.run_connect_command(), merchant.run_connect_command()

    assert first_output.splitlines() == [
        f"Connected to Lamps ({DOMAIN}).",
        f"Webhooks go to https://support.example/webhooks/shopify ({TOPIC_COUNT} newly registered).",
        "Products read: 2.",
        "Orders read: 1.",
    ]
    assert "(0 newly registered)" in second_output
    assert (Product.objects.count(), Variant.objects.count(), Order.objects.count()) == (1, 60, 1)


@pytest.mark.parametrize("interval_days", [0, 1])
def test_an_interrupted_load_resumes_from_the_checkpoint(merchant, store, small_pages, interval_days):
    for index in range(20):
        store.create_order(days_ago=50 - index * interval_days)
    if not interval_days:  # as after a bulk edit
        for order in store.orders.values():
            order["updatedAt"] = next(iter(store.orders.values()))["updatedAt"]
    store.inject_fault("Orders", "throttled", None, None, None, "unavailable")
    with pytest.raises(CommandError, match="Run it again to carry on"):
        merchant.run_connect_command()
    assert 8 < Order.objects.count() < 20

    output = merchant.run_connect_command()

    assert Order.objects.count() == 20
    assert ("Orders read: 20." in output) == (not interval_days)


def test_a_load_waits_for_the_lease_of_another_process(merchant, store, monkeypatch):
    monkeypatch.setattr(feeds, "LEASE_POLL_SECONDS", 0.01)
    store.create_order()
    Feed.objects.create(pk="orders", claim=uuid4(), due_at=timezone.now() + timedelta(hours=1))
    waits = []

    def release_other_lease():
        waits.append("orders")
        Feed.objects.update(claim=None)

    result = feeds.load_feed(
        "orders", from_start=False, on_wait=release_other_lease, track_progress=lambda _: nullcontext(lambda _: None)
    )

    assert waits == ["orders"]
    assert result == feeds.SyncResult(record_count=1, skip_reasons=[])


def test_the_page_size_is_halved_when_the_query_cost_is_too_high(merchant, store):
    store.create_order()
    store.max_query_cost = 300

    assert "Orders read: 1." in merchant.run_connect_command()
    assert store.request_counts["Orders"] > 1


def test_a_missing_scope_is_reported_before_anything_is_changed(merchant, store):
    store.scopes.remove("write_returns")

    with pytest.raises(CommandError, match="write_returns, for returns"):
        merchant.run_connect_command()
    assert store.subscriptions == []


def test_older_orders_load_once_their_scope_is_granted(merchant, store):
    store.create_order(days_ago=90)
    store.create_order()
    store.scopes.remove("read_all_orders")
    assert "Without read_all_orders, orders older than 60 days are not loaded" in merchant.run_connect_command()
    store.scopes.append("read_all_orders")

    assert "Orders read: 2." in merchant.run_connect_command("--from-start")


def test_a_response_with_denied_fields_is_never_stored(merchant, store):
    store.create_order()
    store.inject_fault("Orders", "access_denied")

    with pytest.raises(CommandError, match="protected customer data"):
        merchant.run_connect_command()
    assert Order.objects.count() == 0


@pytest.mark.parametrize(
    ("setting", "value", "expected_error"),
    [
        ("SHOPIFY_CLIENT_SECRET", "wrong", "Check SHOPIFY_SHOP and the app's credentials"),
        ("SHOPIFY_ACCESS_TOKEN", "revoked", "Check SHOPIFY_SHOP and the app's credentials"),
        ("SHOPIFY_CLIENT_SECRET", "", "SHOPIFY_CLIENT_SECRET is not set"),
        ("SHOPIFY_CLIENT_ID", "", "SHOPIFY_CLIENT_ID is not set"),
        ("SHOPIFY_SHOP", "", "SHOPIFY_SHOP is not set"),
        ("SHOPIFY_SHOP", "alias.myshopify.com", f"Set SHOPIFY_SHOP to {DOMAIN}"),
        ("SHOP_ENDPOINT_URL", "https://shop.example/changes", "are both set"),
    ],
)
def test_an_invalid_setting_is_named_in_the_error(merchant, settings, setting, value, expected_error):
    setattr(settings, setting, value)

    with pytest.raises(CommandError, match=expected_error):
        merchant.run_connect_command()


def test_a_token_is_cached_until_it_expires_or_is_revoked(merchant, store):
    merchant.run_connect_command()
    assert store.request_counts["token"] == 1
    merchant.run_due_jobs(hours=24)
    assert store.request_counts["token"] == 2

    store.tokens.clear()
    order = merchant.create_order()

    assert (store.request_counts["token"], merchant.get_order(order)["status"]) == (3, "unshipped")


def test_a_legacy_token_needs_no_grant(merchant, store, settings):
    settings.SHOPIFY_CLIENT_ID, settings.SHOPIFY_ACCESS_TOKEN = "", "shpat_legacy"
    store.tokens["shpat_legacy"] = float("inf")

    assert "Connected" in merchant.run_connect_command()
    assert store.request_counts["token"] == 0


def test_deleted_or_outdated_subscriptions_are_registered_again(merchant, store, settings):
    merchant.run_connect_command()
    store.subscriptions[0]["uri"] = "https://other.example/orders"
    settings.PUBLIC_URL = "https://help.example"

    refresh_webhooks()

    uris = [subscription["uri"] for subscription in store.subscriptions]
    assert uris == ["https://other.example/orders", *["https://help.example/webhooks/shopify"] * TOPIC_COUNT]


def test_without_a_public_url_no_webhooks_are_registered(merchant, store, settings):
    settings.PUBLIC_URL = ""

    assert "No webhooks" in merchant.run_connect_command()
    assert store.subscriptions == []


@pytest.mark.parametrize(
    ("module", "shop", "expected_output"),
    [
        ("settings", "https://Lamps.myshopify.com/", "https://lamps.myshopify.com ShopifyShopGateway stripe shopify"),
        ("settings", "lamps.example", "SHOPIFY_SHOP must be the shop's own Shopify domain"),
        ("demo.settings", DOMAIN, "https:// NoneType stripe\n"),
        ("evaluation.settings", DOMAIN, "https:// NoneType stripe\n"),
    ],
)
def test_only_production_settings_enable_the_connector(tmp_path, module, shop, expected_output):
    script = """
import django
from django.conf import settings
django.setup()
from support_agent.shop.gateways import get_shop_gateway, list_accepted_providers
print(settings.SHOPIFY_API_BASE, type(get_shop_gateway()).__name__, *list_accepted_providers())"""
    command = [sys.executable, "-c", script]
    env = {
        "DJANGO_SETTINGS_MODULE": f"support_agent.{module}",
        "SUPPORT_AGENT_HOME": str(tmp_path),
        "SHOPIFY_SHOP": shop,
    }

    process = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)

    assert expected_output in process.stdout + process.stderr
