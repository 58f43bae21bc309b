"""Customer sign-in through the app proxy, and customer erasure."""

import hmac
import time

import pytest
import time_machine
from django.core.management import call_command
from django.http import QueryDict
from django.test import Client

from approvals.models import Action
from support_agent.integrations.shopify.models import Erasure
from support_agent.integrations.shopify.signatures import verify_proxy_request
from support_agent.shop.models import Customer, Order
from support_agent.shop.tokens import find_customer_by_token
from support_agent.tools.services.returns import receive_return
from tests.integrations.shopify.fake.records import get_numeric_id
from tests.integrations.shopify.fake.store import DOMAIN, SECRET
from tests.integrations.shopify.merchant import build_return_call
from tests.support.harness import assert_ok


def request_proxy_token(customer, *, secret=SECRET, **changes):
    params = {"shop": DOMAIN, "logged_in_customer_id": get_numeric_id(customer) if customer else ""}
    params |= {"path_prefix": "/apps/support", "timestamp": int(time.time()), **changes}
    values = {name: ",".join(value) if isinstance(value, list) else value for name, value in params.items()}
    message = "".join(sorted(f"{name}={value}" for name, value in values.items()))
    signature = hmac.digest(secret.encode(), message.encode(), "sha256").hex()
    return Client().get("/shopify/token", params | {"signature": signature})


def post_redaction(merchant, email, *orders, **fields):
    request = {"customer": {"id": 1, "email": email}, "orders_to_redact": [get_numeric_id(order) for order in orders]}
    return merchant.post_webhook("customers/redact", {"shop_domain": DOMAIN, **request, **fields})


def get_stored_personal_data():
    orders = Order.objects.values_list("shipping_address", "shipments", "note")
    customers = Customer.objects.values_list("email", "name")
    return [value for row in [*orders, *customers] for value in row if value]


def test_a_signed_in_customer_gets_a_token_for_their_own_email(merchant, store):
    order = merchant.create_order()
    customer = store.create_customer(order["email"].upper())

    first, second = request_proxy_token(customer), request_proxy_token(customer)

    emails = {find_customer_by_token(assert_ok(response)["token"]).email for response in (first, second)}
    assert emails == {order["email"]}
    assert "no-store" in first["Cache-Control"]
    assert store.request_counts["Shopper"] == 1


def test_an_unverified_email_gets_no_token(merchant, store):
    responses = [
        request_proxy_token(None),
        request_proxy_token({"id": "gone/1"}),
        request_proxy_token(store.create_customer("a@example.org", verified=False)),
    ]
    store.accounts_version = "CLASSIC"
    responses.append(request_proxy_token(store.create_customer("b@example.org")))

    assert [assert_ok(response) for response in responses] == [{"token": None}] * 4


@pytest.mark.parametrize(
    "change",
    [
        {"secret": "wrong"},
        {"shop": "other.myshopify.com"},
        {"timestamp": 1},
        {"logged_in_customer_id": ["1", "2"]},
        {"note": "logged_in_customer_id="},
    ],
)
def test_an_invalid_or_expired_proxy_request_is_rejected(merchant, store, change):
    assert request_proxy_token(store.create_customer("a@example.org"), **change).status_code == 401
    assert Client().get("/shopify/token").status_code == 401


def test_the_example_in_shopifys_docs_verifies(settings):
    settings.SHOPIFY_SHOP, settings.SHOPIFY_CLIENT_SECRET = "shop-name.myshopify.com", "hush"
    query = "extra=1&extra=2&shop=shop-name.myshopify.com&logged_in_customer_id=1&path_prefix=%2Fapps%2Fawesome_reviews"
    query += "&timestamp=1317327555&signature=4c68c8624d737112c91818c11017d24d334b524cb5c2b8ba08daa056f7395ddb"

    with time_machine.travel(1317327555):
        assert verify_proxy_request(QueryDict(query))


def test_a_failed_lookup_is_not_cached(merchant, store):
    customer = store.create_customer("a@example.org")
    store.inject_fault("Shopper", "unavailable")

    assert request_proxy_token(customer).status_code == 503
    assert assert_ok(request_proxy_token(customer))["token"]


@pytest.mark.parametrize("requester", ["shopify", "command"])
def test_a_sync_does_not_restore_erased_personal_data(merchant, store, requester):
    order = merchant.create_order(note="Ring twice", delivered=True)
    unsynced_order = store.create_order(email=order["email"], days_ago=30)
    customer = store.create_customer(order["email"])
    if requester == "shopify":
        assert_ok(post_redaction(merchant, order["email"], order))
        assert_ok(post_redaction(merchant, order["email"], order))
    else:
        call_command("erase_customer", order["email"], "--yes")
    merchant.run_due_jobs()

    merchant.run_connect_command()

    assert assert_ok(request_proxy_token(customer)) == {"token": None}
    assert get_stored_personal_data() == []
    assert Erasure.objects.count() == 0
    assert merchant.get_payments(unsynced_order) == [("shopify", 79_00, 0)]


def test_a_redaction_covers_orders_with_no_email_another_email_or_not_yet_synced(merchant, store):
    orders = merchant.create_order(email=None), merchant.create_order(), store.create_order()

    assert_ok(post_redaction(merchant, None, *orders))
    merchant.run_due_jobs()
    merchant.run_connect_command()

    assert (Order.objects.count(), get_stored_personal_data()) == (3, [])


def test_an_order_placed_after_an_erasure_keeps_its_personal_data(merchant, store):
    order, unrelated_order = merchant.create_order(), merchant.create_order()
    assert_ok(post_redaction(merchant, order["email"], order))
    merchant.run_due_jobs()

    new_order = merchant.create_order(email=order["email"], days_ago=-1)

    orders = (order, new_order, unrelated_order)
    emails = [merchant.get_order(shopify_order)["customer"]["email"] for shopify_order in orders]
    assert emails == ["", order["email"], unrelated_order["email"]]


def test_a_blocked_erasure_opens_a_follow_up_and_is_retried(merchant):
    order = merchant.create_order(delivered=True)
    action = merchant.create_approved_action(order, build_return_call(order, lamp=1))
    merchant.run_due_jobs()
    assert_ok(post_redaction(merchant, order["email"], order))
    order.update(email=None, shippingAddress=None)  # Shopify erases its own copy
    merchant.sync_order(order)
    assert "is open: receive or close it first" in merchant.get_follow_up_summaries()[-1]

    refund = receive_return(Action.objects.get(pk=action["id"]), merchant.harness.sam.user)
    merchant.approve_action({"id": str(refund.pk), "digest": refund.digest})
    merchant.run_due_jobs(minutes=16)

    assert order.refunded_amounts == ["79.00"]
    assert get_stored_personal_data() == []
    assert merchant.get_follow_up_summaries() == []


def test_only_a_valid_redaction_for_the_configured_shop_erases(merchant):
    order = merchant.create_order()
    data_request = {"shop_domain": DOMAIN, "customer": {"id": 1, "email": order["email"]}, "orders_requested": []}

    assert post_redaction(merchant, order["email"], shop_domain="other.myshopify.com").status_code == 400
    assert merchant.post_webhook("customers/redact", data_request).status_code == 400
    assert_ok(merchant.post_webhook("customers/data_request", data_request))
    assert_ok(merchant.post_webhook("shop/redact", {"shop_domain": DOMAIN}))
    merchant.run_due_jobs()

    assert order["email"] in get_stored_personal_data()
    assert merchant.harness.get_open_follow_up_kinds() == ["shopify", "shopify"]
    assert order["email"] not in str(merchant.get_follow_up_summaries())
