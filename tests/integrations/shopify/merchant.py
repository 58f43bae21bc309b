"""Drives both sides of a connected shop: the fake Shopify store, and the product through `Harness`."""

import base64
import hmac
import json
from datetime import timedelta
from io import StringIO

import time_machine
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from approvals.jobs.leases import list_due_ids
from approvals.models import FollowUp
from support_agent.integrations.shopify.models import Erasure, Feed, OrderLink, ProductLink
from support_agent.integrations.shopify.services.feeds import sync_feed_if_due
from support_agent.integrations.shopify.services.privacy import erase_if_due
from support_agent.integrations.shopify.services.sync import (
    request_syncs_for_local_changes,
    sync_order_if_due,
    sync_product_if_due,
)
from tests.integrations.shopify.fake.records import get_numeric_id
from tests.integrations.shopify.fake.store import DOMAIN, SECRET
from tests.support.harness import ChatClient, assert_ok
from tests.support.harness import build_refund_call as build_order_refund_call
from tests.support.model import build_tool_use

NEW_ADDRESS = {
    "name": "Ada King",
    "line1": "1 Bay St",
    "city": "Oakland",
    "region": "California",
    "postal_code": "94607",
    "country": "US",
}
JOBS_BY_MODEL = {
    ProductLink: sync_product_if_due,
    OrderLink: sync_order_if_due,
    Erasure: erase_if_due,
    Feed: sync_feed_if_due,
}


def build_webhook_headers(topic, body, *, secret=SECRET, shop=DOMAIN):
    signature = base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()
    return {"X-Shopify-Topic": topic, "X-Shopify-Shop-Domain": shop, "X-Shopify-Hmac-Sha256": signature}


def build_refund_call(order, cents, reason="damaged", **changes):
    return build_order_refund_call({"number": order["name"], "currency": order.currency}, cents, reason, **changes)


def build_credit_call(order, cents):
    return build_refund_call(order, cents, tool="issue_store_credit")


def build_cancel_call(order):
    return build_tool_use("cancel_order", order_id=order["name"], reason="other")


def build_address_call(order, **changes):
    return build_tool_use("change_address", order_id=order["name"], address=NEW_ADDRESS | changes)


def build_return_call(order, **quantities):
    items = [{"sku": sku, "quantity": quantity} for sku, quantity in quantities.items()]
    return build_tool_use("return_items", order_id=order["name"], items=items)


class Merchant:
    def __init__(self, harness, store):
        self.harness, self.store = harness, store

    def run_connect_command(self, *arguments):
        output = StringIO()
        call_command("connect_shopify", *arguments, stdout=output)
        return output.getvalue()

    def post_webhook(self, topic, payload, **signing):
        body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        headers = build_webhook_headers(topic, body, **signing)
        return Client().post("/webhooks/shopify", body, "application/json", headers=headers)

    def sync_order(self, order):
        """Posts an `orders/updated` webhook and runs the resulting sync. Returns `order`."""
        assert_ok(self.post_webhook("orders/updated", {"id": get_numeric_id(order)}))
        self.run_due_jobs()
        return order

    def create_order(self, *lines, **fields):
        """Creates the order in the fake store and syncs it."""
        return self.sync_order(self.store.create_order(*lines, **fields))

    def get_order(self, order):
        """The local copy of `order`, from the REST API."""
        return self.harness.get_order({"number": order["name"]})

    def get_payments(self, order):
        payments = self.get_order(order)["payments"]
        return [(payment["provider"], payment["amount_cents"], payment["refunded_cents"]) for payment in payments]

    def start_chat(self, order):
        return ChatClient(self.harness, order["email"])

    def propose_and_confirm(self, order, tool_use):
        """Returns the confirmed action, without running a worker."""
        return self.start_chat(order).propose_and_confirm(tool_use)

    def approve_action(self, action):
        for supervisor in (self.harness.sam, self.harness.sue):
            if self.harness.get_state(action) == "awaiting_approval":
                assert_ok(supervisor.submit_decision("approve", action))
        return action

    def create_approved_action(self, order, tool_use):
        return self.approve_action(self.propose_and_confirm(order, tool_use))

    def run_due_jobs(self, action=None, **time_offset):
        """Runs the jobs that are due at now + `timedelta(**time_offset)`. Returns the state of `action`, if given."""
        # The clock is frozen, so that no retry falls due early on a slow machine.
        with time_machine.travel(timezone.now() + timedelta(**time_offset), tick=False):
            for _ in range(2):
                self.harness.run_due_jobs()
                request_syncs_for_local_changes()
                for model, job in JOBS_BY_MODEL.items():
                    for pk in list_due_ids(model):
                        job(pk)
        return action and self.harness.get_state(action)

    def get_follow_up_summaries(self):
        """The summaries of the open follow-ups, oldest first."""
        return list(FollowUp.objects.filter(closed_at=None).order_by("pk").values_list("summary", flat=True))

    def get_follow_up_keys(self):
        return sorted(FollowUp.objects.filter(closed_at=None).values_list("key", flat=True))
