"""Drives the product through its HTTP API. Background jobs run only when a test calls `run_due_jobs()`."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import cached_property
from threading import Barrier
from urllib.parse import quote
from uuid import UUID, uuid4

import time_machine
from django.db import connection
from django.test import Client
from django.utils import timezone

from approvals.jobs.leases import list_due_ids
from approvals.models import Action, FollowUp
from approvals.services.execution import process_action
from support_agent.agent.models import Conversation
from support_agent.agent.services.turns import run_turn
from support_agent.policy.document import Policy
from support_agent.policy.selectors import get_current_policy
from support_agent.policy.services import publish_policy
from support_agent.shop.models import Payment
from support_agent.shop.services.payments import sync_payment_if_due
from support_agent.staff.models import User
from support_agent.staff.tokens import issue_api_token
from tests.support.model import build_tool_use

DEFAULT_ADDRESS = {
    "name": "Ada Byron",
    "line1": "12 Mill Lane",
    "city": "Leeds",
    "postal_code": "LS1 4AB",
    "country": "GB",
}


def build_line(sku, unit_cents, quantity=1, **extra):
    return {"sku": sku, "name": sku.capitalize(), "quantity": quantity, "unit_cents": unit_cents, **extra}


def build_refund_call(order, cents, reason="damaged", tool="issue_refund", **changes):
    arguments = {"order_id": order["number"], "amount_cents": cents, "currency": order["currency"], "reason": reason}
    return build_tool_use(tool, **{"idempotency_key": uuid4().hex, **arguments, **changes})


def build_order(*lines, email=None, status="delivered", days_ago=5, **changes):
    """Returns an unpaid order that was delivered `days_ago`."""
    name, delivered_at = uuid4().hex[:6], timezone.now() - timedelta(days=days_ago)
    return {
        "number": f"T-{name.upper()}",
        "customer": {"email": email or f"{name}@example.org", "name": "Ada Byron"},
        "currency": "USD",
        "status": status,
        "placed_at": (delivered_at - timedelta(days=2)).isoformat(),
        "delivered_at": delivered_at.isoformat() if status == "delivered" else None,
        "shipping_address": DEFAULT_ADDRESS,
        "lines": list(lines) or [build_line("lamp", 7900)],
        **changes,
    }


def compute_order_total(order):
    adjustment_cents = order.get("tax_cents", 0) + order.get("shipping_cents", 0) - order.get("discount_cents", 0)
    return sum(line["unit_cents"] * line["quantity"] for line in order["lines"]) + adjustment_cents


def run_concurrently(*jobs):
    """Runs the jobs at the same moment, each on its own thread and database connection."""
    barrier = Barrier(len(jobs))

    def run_job(job):
        barrier.wait()
        try:
            return job()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(jobs)) as executor:
        return list(executor.map(run_job, jobs))


class ApiClient:
    def __init__(self, token, user=None):
        self.token, self.user = token, user

    def get(self, path):
        return Client().get(f"/api/v1{path}", headers={"Authorization": f"Bearer {self.token}"})

    def post(self, path, body=None):
        data = body if isinstance(body, bytes) else json.dumps({} if body is None else body)
        return Client().post(
            f"/api/v1{path}", data, "application/json", headers={"Authorization": f"Bearer {self.token}"}
        )

    def submit_decision(self, verb, action, **extra):
        reason = {"reason": "The photo shows no damage."} if verb == "reject" else {}
        return self.post(f"/actions/{action['id']}/{verb}", {"digest": action["digest"], **reason, **extra})


def assert_ok(response):
    assert response.status_code < 300, response.content
    return response.json()


class ChatClient(ApiClient):
    def __init__(self, harness, email):
        super().__init__(assert_ok(harness.shop.post("/customer-tokens", {"email": email}))["token"])
        self.harness, self.id = harness, assert_ok(self.post("/conversations"))["id"]

    def get_conversation(self):
        return assert_ok(self.get(f"/conversations/{self.id}"))

    def get_messages(self, role):
        return [message["text"] for message in self.get_conversation()["messages"] if message["role"] == role]

    def post_message(self, text, client_id=None):
        return self.post(f"/conversations/{self.id}/messages", {"text": text, "client_id": client_id or uuid4().hex})

    def run_turn(self, text, *script):
        """Posts `text` as the customer, and runs the turn with `script` as the model's replies."""
        self.harness.model.script.extend(script)
        assert_ok(self.post_message(text))
        run_turn(UUID(self.id))
        self.harness.model.script.clear()

    def call_tool(self, tool_use):
        self.run_turn("Could you help with this?", tool_use)
        return self.harness.model.get_tool_result(tool_use)

    def get_tool_error(self, tool_use):
        return self.call_tool(tool_use).get("error", {}).get("code")

    def propose_action(self, tool_use):
        result = self.call_tool(tool_use)
        assert result["ok"], result
        return assert_ok(self.get(f"/actions/{result['action']['id']}"))

    def confirm_action(self, action):
        return assert_ok(self.submit_decision("confirm", action))

    def propose_and_confirm(self, tool_use):
        return self.confirm_action(self.propose_action(tool_use))


class Harness:
    def __init__(self, model, provider, endpoint):
        self.model, self.provider, self.endpoint = model, provider, endpoint

    def create_user(self, name, role, **fields):
        user = User.objects.create(username=name, role=role, **fields)
        return ApiClient(issue_api_token(user), user)

    shop = cached_property(lambda self: self.create_user("storefront", "shop"))
    sam = cached_property(lambda self: self.create_user("sam", "supervisor"))
    sue = cached_property(lambda self: self.create_user("sue", "supervisor"))
    auditor = cached_property(lambda self: self.create_user("aud", "auditor"))
    admin = cached_property(lambda self: self.create_user("adam", "admin"))

    def create_order(self, *lines, charges=None, times_charged=1, **changes):
        """Posts a paid order. `charges` lists the amounts of its payments."""
        order = build_order(*lines, **changes)
        if "payments" not in order:
            order["payments"] = [
                {
                    "provider": "stripe",
                    "reference": self.provider.charge(cents, order["currency"])["id"],
                    "amount_cents": cents,
                }
                for cents in charges or [compute_order_total(order)] * times_charged
            ]
        assert_ok(self.shop.post("/orders", order))
        return order

    def update_order(self, order, **changes):
        return assert_ok(self.shop.post("/orders", order | changes))

    def get_order(self, order):
        return assert_ok(self.shop.get(f"/orders/{quote(order['number'], safe='')}"))

    def start_chat(self, order):
        return ChatClient(self, order["customer"]["email"])

    def set_policy(self, **changes):
        number, policy = get_current_policy()
        publish_policy(Policy.model_validate(policy.model_dump() | changes), base_version=number)

    def run_due_jobs(self):
        """Does what the sweep and the workers would do now."""
        jobs = ((Conversation, run_turn), (Payment, sync_payment_if_due), (Action, process_action))
        while due := [(job, pk) for model, job in jobs for pk in list_due_ids(model)]:
            for job, pk in due:
                job(pk)

    def travel_forward(self, **period):
        """Returns a context manager that advances the clock by `period`."""
        return time_machine.travel(timezone.now() + timedelta(**period))

    def get_state(self, action):
        return assert_ok(self.auditor.get(f"/actions/{action['id']}"))["state"]

    def approve_and_execute(self, action):
        """Approves as often as needed, lets the workers run, and returns the state."""
        for supervisor in (self.sam, self.sue):
            if self.get_state(action) == "awaiting_approval":
                assert_ok(supervisor.submit_decision("approve", action))
        self.run_due_jobs()
        return self.get_state(action)

    def get_refunded_amounts(self, order):
        """The amounts of the order's refunds in the provider's ledger, except failed ones."""
        refunds = [refund for payment in order["payments"] for refund in self.provider.refunds(payment["reference"])]
        return [refund["amount"] for refund in refunds if refund["status"] != "failed"]

    def get_open_follow_up_kinds(self):
        return sorted(FollowUp.objects.filter(closed_at=None).values_list("kind", flat=True))
