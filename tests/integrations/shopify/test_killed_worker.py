"""Kills the real server after Shopify has executed five mutations and before it has responded to any."""

import json
import threading
from urllib.parse import quote
from uuid import uuid4

import requests

from tests.integrations.shopify.fake.records import build_line_item, get_numeric_id
from tests.integrations.shopify.fake.store import CLIENT_ID, DOMAIN, SECRET
from tests.integrations.shopify.merchant import (
    build_address_call,
    build_cancel_call,
    build_credit_call,
    build_refund_call,
    build_return_call,
    build_webhook_headers,
)
from tests.support.harness import assert_ok
from tests.support.processes import ProductServer, wait_until


def propose_and_confirm(product, model, shop_token, order, tool_use):
    token = assert_ok(product.call_api(shop_token, "/customer-tokens", {"email": order["email"]}))["token"]
    conversation_path = f"/conversations/{assert_ok(product.call_api(token, '/conversations', {}))['id']}"

    def has_reply():
        messages = assert_ok(product.call_api(token, conversation_path))["messages"]
        return any(message["role"] == "assistant" for message in messages)

    model.script.append(tool_use)
    message = {"text": "Could you help with this?", "client_id": uuid4().hex}
    assert_ok(product.call_api(token, f"{conversation_path}/messages", message))
    wait_until(has_reply)
    action = assert_ok(product.call_api(token, f"/actions/{model.get_tool_result(tool_use)['action']['id']}"))
    return assert_ok(product.call_api(token, f"/actions/{action['id']}/confirm", {"digest": action["digest"]}))


def has_succeeded(product, token, action):
    return assert_ok(product.call_api(token, f"/actions/{action['id']}"))["state"] == "succeeded"


def test_each_action_takes_effect_once_when_the_server_is_killed(tmp_path, service_env, fake_services, store):
    model, *_ = fake_services
    model.reset()
    server_killed = threading.Event()
    refunded, credited, returned = (
        store.create_order(build_line_item("mug", "200.00", 2), delivered=True) for _ in range(3)
    )
    cancelled, readdressed = store.create_order(), store.create_order()
    del store.orders[readdressed["id"]]  # added after the initial load, so that it arrives by webhook
    tool_uses = [
        (readdressed, build_address_call(readdressed)),
        (cancelled, build_cancel_call(cancelled)),
        (refunded, build_refund_call(refunded, 150_00)),
        (credited, build_credit_call(credited, 150_00)),
        (returned, build_return_call(returned, mug=1)),
    ]
    blocked_counts = {"ChangeAddress": 1, "CancelOrder": 1, "CreateRefund": 2, "OpenReturn": 1}
    for name, count in blocked_counts.items():
        store.inject_fault(name, *[lambda: server_killed.wait(60)] * count)
    env = {
        "ANTHROPIC_API_KEY": "sk-ant-tests",
        "ANTHROPIC_BASE_URL": model.url,
        "SUPPORT_AGENT_LEASE_SECONDS": "1",
        "SHOPIFY_SHOP": DOMAIN,
        "SHOPIFY_API_BASE": store.url,
        "SHOPIFY_CLIENT_ID": CLIENT_ID,
        "SHOPIFY_CLIENT_SECRET": SECRET,
    }

    with ProductServer(tmp_path, **env, **service_env) as product:
        shop_token, supervisor_token = product.create_token("shop"), product.create_token("supervisor")
        result = product.run_command("connect_shopify")
        assert "Orders read: 4." in result.stdout, result.stderr
        store.orders[readdressed["id"]] = readdressed
        body = json.dumps({"id": get_numeric_id(readdressed)}).encode()
        headers = build_webhook_headers("orders/create", body)
        assert_ok(requests.post(f"{product.url}/webhooks/shopify", body, headers=headers, timeout=9))
        wait_until(lambda: product.call_api(shop_token, f"/orders/{quote(readdressed['name'])}").ok)
        actions = [propose_and_confirm(product, model, shop_token, order, tool_use) for order, tool_use in tool_uses]
        wait_until(lambda: readdressed.hold_owners)
        for action in actions:
            if action["state"] == "awaiting_approval":
                approve_path = f"/actions/{action['id']}/approve"
                assert_ok(product.call_api(supervisor_token, approve_path, {"digest": action["digest"]}))
        expected_counts = {"orderUpdate": 1, "orderCancel": 1, "refundCreate": 2, "returnCreate": 1}
        wait_until(lambda: all(store.mutation_counts[name] == count for name, count in expected_counts.items()))

        product.kill()
        server_killed.set()
        store.run_jobs()
        store.idempotency_records.clear()
        product.start()

        for action in actions:
            wait_until(lambda action=action: has_succeeded(product, supervisor_token, action))
        wait_until(lambda: not readdressed.hold_owners)

    assert refunded.refunded_amounts == ["150.00"]
    assert credited.credited_amounts == ["150.00"]
    assert cancelled.refunded_amounts == ["79.00"]
    assert (len(returned.returns), readdressed["shippingAddress"]["city"]) == (1, "Oakland")
    assert {name: store.request_counts[name] for name in blocked_counts} == blocked_counts | {"CreateRefund": 3}
