"""Acts as the shop, its customers and two supervisors, over the HTTP API. Retries on connection errors and 5xx."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import requests

from benchmarks.drill.cases import RACE_STATES
from benchmarks.drill.model import format_tool_request
from tests.support.model import build_tool_use

RETRY_TIMEOUT_SECONDS = 180
RETRY_DELAY_SECONDS = 0.25


class CaseAborted(Exception):
    pass


class DrillClient:
    def __init__(self, cluster, provider):
        self.cluster, self.provider = cluster, provider
        self.shop, self.sam, self.sue = (cluster.create_token(role) for role in ("shop", "supervisor", "supervisor"))

    def run_case(self, case):
        customer = self.create_order(case)
        action = self.request_action(customer, case)
        case.action_id = action["id"]
        if case.kind == "unconfirmed":
            return
        self.submit_decisions(action, (customer, "confirm"), (customer, "confirm"))
        if case.kind == "rejected":
            self.submit_decisions(action, (self.sam, "reject"))
        elif case.kind == "one_of_two":
            self.submit_decisions(action, (self.sam, "approve"), (self.sam, "approve"))
        elif case.kind in RACE_STATES:
            competitor = customer if case.kind == "withdraw" else self.sue
            *_, is_accepted = self.submit_decisions(action, (self.sam, "approve"), (competitor, case.kind))
            # The decision may have committed although its response was lost.
            if is_accepted or self.get_state(action) == RACE_STATES[case.kind]:
                case.expected_state = RACE_STATES[case.kind]
        elif case.kind != "undecided" and self.get_state(action) == "awaiting_approval":
            self.submit_decisions(action, (self.sam, "approve"), (self.sam, "approve"), (self.sue, "approve"))

    def create_order(self, case):
        """A charge is three times its refund, so that the provider would accept a second one."""
        is_cancelled, email = case.kind == "cancellation", f"{case.number.lower()}@example.org"
        charges = [self.provider.charge(cents * (1 if is_cancelled else 3)) for cents in case.amounts]
        case.charges = [charge["id"] for charge in charges]
        if case.faults:
            self.provider.fault(case.charges[0], *case.faults)
        yesterday = (datetime.now(UTC) - timedelta(days=1)).isoformat()
        order = {
            "number": case.number,
            "customer": {"email": email, "name": "Drill Customer"},
            "currency": "USD",
            "status": "unshipped" if is_cancelled else "delivered",
            "placed_at": yesterday,
            "delivered_at": None if is_cancelled else yesterday,
            "lines": [
                {
                    "sku": "lamp",
                    "name": "Lamp",
                    "quantity": 1,
                    "unit_cents": sum(charge["amount"] for charge in charges),
                }
            ],
            "payments": [
                {"provider": "stripe", "reference": charge["id"], "amount_cents": charge["amount"]}
                for charge in charges
            ],
        }
        self.fetch_json(self.shop, "/orders", order)
        return self.fetch_json(self.shop, "/customer-tokens", {"email": email})["token"]

    def request_action(self, customer, case):
        """A turn whose worker is killed too often is aborted without an action, so the message is sent again."""
        conversation_path = f"/conversations/{self.fetch_json(customer, '/conversations', {})['id']}"
        is_busy = False
        for _ in iter_attempts():
            if not is_busy:
                self.fetch_json(
                    customer,
                    f"{conversation_path}/messages",
                    {"text": format_tool_request(build_tool_call(case)), "client_id": uuid4().hex},
                )
                time.sleep(RETRY_DELAY_SECONDS)
            conversation = self.fetch_json(customer, conversation_path)
            if conversation["actions"]:
                return conversation["actions"][0]
            is_busy = conversation["busy"]
        raise CaseAborted("the chat showed no card")

    def submit_decisions(self, action, *decisions):
        """Posts the (token, verb) pairs concurrently, and returns whether each was accepted."""

        def submit_decision(token, verb):
            body = {"digest": action["digest"]} | ({"reason": "Not this time."} if verb == "reject" else {})
            return self.send_with_retries(token, f"/actions/{action['id']}/{verb}", body).ok

        with ThreadPoolExecutor(len(decisions)) as executor:
            return list(executor.map(submit_decision, *zip(*decisions, strict=True)))

    def get_state(self, action):
        return self.fetch_json(self.sam, f"/actions/{action['id']}")["state"]

    def fetch_json(self, token, path, body=None):
        if not (response := self.send_with_retries(token, path, body)).ok:
            raise CaseAborted(f"{path} answered {response.status_code}: {response.text}")
        return response.json()

    def send_with_retries(self, token, path, body):
        for _ in iter_attempts():
            with suppress(requests.RequestException):
                if (response := self.cluster.call_api(token, path, body)).status_code < 500:
                    return response
        raise CaseAborted(f"{path} gave no answer")


def iter_attempts():
    deadline = time.monotonic() + RETRY_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(RETRY_DELAY_SECONDS)


def build_tool_call(case):
    if case.kind == "cancellation":
        return build_tool_use("cancel_order", order_id=case.number, reason="other")
    reason = "damaged" if case.kind == "automatic" else "other"
    amount = {"amount_cents": case.amounts[0], "currency": "USD"}
    return build_tool_use("issue_refund", order_id=case.number, reason=reason, idempotency_key=case.number, **amount)
