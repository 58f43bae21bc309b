"""Serves the store over HTTP, with access tokens, query costs, idempotency keys and fault injection."""

import json
import threading
import time
import traceback
from collections import Counter, defaultdict, deque
from functools import partial
from urllib.parse import parse_qsl
from uuid import uuid4

from support_agent.integrations.shopify.graphql.client import API_VERSION
from tests.integrations.shopify.fake import mutations
from tests.integrations.shopify.fake.execution import Operation
from tests.integrations.shopify.fake.store import CLIENT_ID, SECRET, Store
from tests.support.http import JsonServer

DAY_SECONDS = 24 * 3600
BUCKET_SIZE = 1000
RESTORE_RATE = 50_000
REJECTION_MESSAGES = {
    "rejected": "Not allowed",
    "concurrent": "This request is currently in progress, please try again.",
}


def build_error_body(code, **extensions):
    return {"errors": [{"message": code.title(), "extensions": {"code": code}}], "extensions": extensions}


def build_cost_extension(requested_points, available_points, restore_rate=RESTORE_RATE):
    status = {"maximumAvailable": BUCKET_SIZE, "currentlyAvailable": available_points, "restoreRate": restore_rate}
    return {"requestedQueryCost": requested_points, "throttleStatus": status}


class FakeShopify(Store, JsonServer):
    def __init__(self):
        JsonServer.__init__(self)
        self.lock = threading.RLock()
        self.reset()

    def reset(self):
        super().reset()
        self.tokens = {}  # the expiry time of each access token
        self.faults = defaultdict(deque)
        self.request_counts = Counter()  # by operation name
        self.mutation_counts = Counter()  # by field name, and only those that took effect
        self.idempotency_records = {}
        self.delayed_operations = []
        self.server_errors = []
        self.max_query_cost = 1000

    def inject_fault(self, operation_name, *faults):
        """Each fault applies to one request, in order. A callable runs after execution and before the response."""
        self.faults[operation_name].extend(faults)

    def execute_delayed_operations(self):
        while self.delayed_operations:
            self.execute_operation(self.delayed_operations.pop())

    def handle_request(self, path, headers, body):
        try:
            if path == "/admin/oauth/access_token":
                return self.grant_token(dict(parse_qsl(body.decode())))
            assert path == f"/admin/api/{API_VERSION}/graphql.json"
            if self.tokens.get(headers["X-Shopify-Access-Token"], 0) < time.time():
                return 401, {"errors": "[API] Invalid API key or access token"}
            return self.handle_graphql_request(json.loads(body))
        except Exception:
            self.server_errors.append(traceback.format_exc())
            return 500, {}

    def grant_token(self, form):
        if form != {"grant_type": "client_credentials", "client_id": CLIENT_ID, "client_secret": SECRET}:
            return 400, {"error": "invalid_client"}
        self.request_counts["token"] += 1
        token = uuid4().hex
        self.tokens[token] = time.time() + DAY_SECONDS - 1
        return 200, {"access_token": token, "scope": ",".join(self.scopes), "expires_in": DAY_SECONDS - 1}

    def handle_graphql_request(self, request):
        """Returns `(status, body)`, or None to drop the connection."""
        name = request["operationName"]
        operation = Operation(request["query"], request["variables"])
        self.request_counts[name] += 1
        if (points := operation.compute_cost()) > self.max_query_cost:
            return 200, build_error_body("MAX_COST_EXCEEDED")
        fault = self.faults[name].popleft() if self.faults[name] else None

        # Faults that prevent the operation from taking effect now.
        match fault:
            case "throttled":
                return 200, build_error_body("THROTTLED", cost=build_cost_extension(points, 0))
            case "long_throttle":
                return 200, build_error_body("THROTTLED", cost=build_cost_extension(points, 0, restore_rate=0.001))
            case "unavailable":
                return 503, {}
            case "delayed":  # the connection drops while the request is still in flight
                self.delayed_operations.append(operation)
                return None
            case "rejected" | "concurrent":
                return 200, {"data": self.execute_operation(operation, user_error=REJECTION_MESSAGES[fault])}

        cost = build_cost_extension(points, BUCKET_SIZE - points)
        body = {"data": self.execute_operation(operation), "extensions": {"cost": cost}}
        if callable(fault):
            fault()

        # Faults that affect only the response.
        match fault:
            case "lost_answer":
                return None
            case "internal_error":
                return 200, build_error_body("INTERNAL_SERVER_ERROR")
            case "access_denied":  # Shopify returns protected fields as nulls, with both `data` and `errors`
                body["errors"] = build_error_body("ACCESS_DENIED")["errors"]
        return 200, body

    def execute_operation(self, operation, user_error=None):
        def resolve_mutation(mutation, _, **arguments):
            try:
                mutations.require_condition(not user_error, user_error)
                payload, errors = self.apply_mutation(mutation, arguments, operation.idempotency_key), []
            except mutations.UserError as rejection:
                payload, errors = {}, [rejection.error]
            return payload | {"userErrors": errors, "orderCancelUserErrors": errors}

        mutation_root = {mutation.__name__: partial(resolve_mutation, mutation) for mutation in mutations.MUTATIONS}
        with self.lock:
            return operation.execute(mutation_root if operation.is_mutation else self.build_query_root())

    def apply_mutation(self, mutation, arguments, idempotency_key):
        """Replays the stored payload if `idempotency_key` was used in the last 24 hours."""
        is_refund = mutation is mutations.refundCreate
        assert bool(idempotency_key) == is_refund, "refundCreate, and no other mutation, needs an idempotency key"
        if idempotency_key in self.idempotency_records:
            created_at, stored_arguments, stored_payload = self.idempotency_records[idempotency_key]
            if time.time() - created_at < DAY_SECONDS:
                is_same_request = stored_arguments == arguments
                mutations.require_condition(is_same_request, "The same idempotency key has other parameters")
                return stored_payload
        payload = mutation(self, **arguments)
        self.mutation_counts[mutation.__name__] += 1
        if idempotency_key:
            self.idempotency_records[idempotency_key] = time.time(), arguments, payload
        return payload
