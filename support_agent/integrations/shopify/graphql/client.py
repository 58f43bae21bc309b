"""Client for the Admin GraphQL API. It retries only requests that certainly were not executed."""

import re
import time
from dataclasses import dataclass
from typing import Any

import requests
from django.conf import settings
from django.db import close_old_connections, connection

from support_agent.integrations.shopify.exceptions import MutationRejected, NotExecuted, UnknownResult
from support_agent.integrations.shopify.graphql.documents import get_document
from support_agent.integrations.shopify.graphql.formats import Node
from support_agent.integrations.shopify.graphql.tokens import HTTP_TIMEOUT_SECONDS, get_access_token

API_VERSION = "2026-04"
THROTTLE_TIMEOUT_SECONDS = 10.0
THROTTLED = "THROTTLED"
MAX_COST_EXCEEDED = "MAX_COST_EXCEEDED"
# Some payloads have no error codes, and report an earlier request that is still running in `userErrors`.
TRANSIENT_ERROR_PATTERN = re.compile(r"idempoten|request is currently|try again|internal error", re.IGNORECASE)


@dataclass(frozen=True)
class GraphQLResponse:
    data: Node
    cost: Node

    def compute_refill_seconds(self, *, bucket_fraction: float = 0, points: float = 0) -> float:
        """Seconds until the app's rate-limit bucket holds both `points` and `bucket_fraction` of its capacity."""
        if not (bucket := self.cost.get("throttleStatus")):
            return 0
        required_points = max(points, bucket["maximumAvailable"] * bucket_fraction)
        return float(max(required_points - bucket["currentlyAvailable"], 0) / bucket["restoreRate"])


def run_query(name: str, /, **variables: Any) -> Node:
    return execute_operation(name, variables).data


def run_mutation(name: str, /, **variables: Any) -> Node:
    """Returns the payload. Raises `MutationRejected`, `NotExecuted`, or `UnknownResult` if it may have run."""
    [payload] = run_query(name, **variables).values()
    if not payload or any(TRANSIENT_ERROR_PATTERN.search(error["message"]) for error in payload["userErrors"]):
        raise UnknownResult("no final answer")
    if payload["userErrors"]:
        raise MutationRejected(payload["userErrors"])
    return dict(payload)


def execute_operation(
    name: str, variables: Node, *, throttle_timeout: float = THROTTLE_TIMEOUT_SECONDS
) -> GraphQLResponse:
    """Executes the document `name`, and retries throttled requests for up to `throttle_timeout` seconds.

    A response with any error is discarded: its nulls would be read as an order with no email or no refunds.
    """
    assert not connection.in_atomic_block, "Shopify must not be called inside a database transaction"
    close_old_connections()  # returns a pooled connection for the duration of the request
    deadline = time.monotonic() + throttle_timeout
    while True:
        body = _post_authenticated({"query": get_document(name), "operationName": name, "variables": variables})
        response = GraphQLResponse(body.get("data") or {}, body.get("extensions", {}).get("cost", {}))
        error_codes = _get_error_codes(body)
        if response.data and not error_codes:
            return response
        if response.data or error_codes not in ([THROTTLED], [MAX_COST_EXCEEDED]):
            raise UnknownResult(", ".join(error_codes) or "empty reply")
        delay = response.compute_refill_seconds(points=response.cost.get("requestedQueryCost", 0)) or 1
        if error_codes == [MAX_COST_EXCEEDED] or time.monotonic() + delay > deadline:
            raise NotExecuted(error_codes[0])
        time.sleep(delay)


def _get_error_codes(body: Node) -> list[str]:
    errors = body.get("errors") or []
    if not isinstance(errors, list):
        return ["ERROR"]
    return sorted({str(error.get("extensions", {}).get("code", "ERROR")) for error in errors})


def _post_authenticated(request: Node) -> Node:
    try:
        token = get_access_token()
        response = _post_with_token(request, token)
        if response.status_code == 401 and (new_token := get_access_token(rejected_token=token)) != token:
            response = _post_with_token(request, new_token)
        if (status := response.status_code) != 200:
            error_class = NotExecuted if 400 <= status < 500 and status != 408 else UnknownResult
            raise error_class(f"HTTP {status}")
        return dict(response.json())
    except requests.RequestException as error:
        raise UnknownResult(type(error).__name__) from error


def _post_with_token(request: Node, token: str) -> requests.Response:
    return requests.post(
        f"{settings.SHOPIFY_API_BASE}/admin/api/{API_VERSION}/graphql.json",
        json=request,
        headers={"X-Shopify-Access-Token": token},
        timeout=HTTP_TIMEOUT_SECONDS,
        allow_redirects=False,  # a redirect would carry the token to another host
    )
