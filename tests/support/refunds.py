import json
from contextlib import contextmanager
from unittest import mock

import pytest
import stripe
from django.conf import settings
from django.test import Client

from approvals.models import Action
from support_agent.integrations.stripe.gateway import StripeGateway
from support_agent.shop.models import Refund
from tests.support.harness import build_line, build_refund_call
from tests.support.model import build_tool_use


class WorkerKilled(BaseException):
    """Simulates a killed worker. As a `BaseException`, it passes every handler in the product."""


class RefundCase:
    """One order, and a confirmed action on it."""

    def __init__(self, harness, order):
        self.harness, self.order, self.chat = harness, order, harness.start_chat(order)
        self.charges = [payment["reference"] for payment in order["payments"]]
        self.charge = self.charges[0]

    def request_refund(self, cents):
        self.action = self.chat.propose_and_confirm(build_refund_call(self.order, cents))
        return self

    def approve_cancellation(self):
        self.action = self.chat.propose_and_confirm(
            build_tool_use("cancel_order", order_id=self.order["number"], reason="other")
        )
        assert self.harness.sam.submit_decision("approve", self.action).status_code == 200
        return self

    def inject_fault(self, *kinds, **options):
        self.harness.provider.fault(self.charge, *kinds, **options)
        return self

    def run_due_jobs(self, **period):
        with self.harness.travel_forward(**period):
            self.harness.run_due_jobs()
        return self.harness.get_state(self.action), self.harness.get_refunded_amounts(self.order)

    @property
    def row(self):
        return Action.objects.get(pk=self.action["id"])

    @property
    def stored_refunds(self):
        rows = Refund.objects.filter(order=self.order["number"]).order_by("pk")
        return [(row.kind, row.amount_cents, row.status) for row in rows]

    @property
    def provider_refunds(self):
        return [refund for charge in self.charges for refund in self.harness.provider.refunds(charge)]

    @property
    def refund_request_count(self):
        return self.harness.provider.requests(self.charge)

    def find_system_messages(self, fragment):
        return [text for text in self.chat.get_messages("system") if fragment in text]

    def post_webhook(self, type="refund.updated", subject=None, *, secret=None, **signing):
        subject = subject or {"object": "refund", "charge": self.charge}
        body = json.dumps({"id": "evt_1", "object": "event", "type": type, "data": {"object": subject}})
        secret = secret or settings.STRIPE_WEBHOOK_SECRET
        signature = stripe.WebhookSignature.generate_signature_header(body, secret, **signing)
        return Client().post("/webhooks/stripe", body, "application/json", headers={"Stripe-Signature": signature})


@pytest.fixture
def create_refund_case(harness):
    return lambda cents=100_00, **order: RefundCase(harness, harness.create_order(build_line("lamp", cents), **order))


@pytest.fixture
def intercept_gateway():
    """Runs `before` and `after` around the nth call of one of the gateway's methods, on the worker's own thread."""

    @contextmanager
    def interrupt_call(method="create_refund", *, before=None, after=None, nth=1):
        original_method, calls = getattr(StripeGateway, method), []

        def call_with_hooks(*arguments):
            calls.append(arguments)
            is_nth_call = len(calls) == nth
            if is_nth_call and before:
                before()
            result = original_method(*arguments)
            if is_nth_call and after:
                after()
            return result

        with mock.patch.object(StripeGateway, method, call_with_hooks):
            yield
        assert len(calls) >= nth

    return interrupt_call


@pytest.fixture
def kill_worker(harness, intercept_gateway):
    def raise_killed():
        raise WorkerKilled

    def kill_at(when, method="create_refund", nth=1):
        with intercept_gateway(method, nth=nth, **{when: raise_killed}), pytest.raises(WorkerKilled):
            harness.run_due_jobs()

    return kill_at
