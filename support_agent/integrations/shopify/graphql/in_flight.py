"""A guard for mutations that take no idempotency key.

A request whose response was lost may still be running, invisible to any lookup. So a mutation with the same `key` is
not resent within `IN_FLIGHT_TIMEOUT`.
"""

from datetime import timedelta
from typing import Any

from approvals.db.counters import get_counter_total, increment_counter
from approvals.models import Counter
from support_agent.integrations.shopify.exceptions import MutationRejected, NotExecuted, UnknownResult
from support_agent.integrations.shopify.graphql.client import run_mutation
from support_agent.integrations.shopify.graphql.formats import Node

IN_FLIGHT_TIMEOUT = timedelta(minutes=2)


def run_mutation_once(key: str, name: str, /, **variables: Any) -> Node:
    if not mark_in_flight(key):
        raise UnknownResult("an earlier call may still arrive")
    try:
        return run_mutation(name, **variables)
    except NotExecuted, MutationRejected:
        clear_in_flight(key)
        raise


def mark_in_flight(key: str) -> bool:
    """Returns whether this is the only request in flight for `key`."""
    return increment_counter(f"shopify:{key}", 1, IN_FLIGHT_TIMEOUT) == 1


def clear_in_flight(key: str) -> None:
    Counter.objects.filter(key=f"shopify:{key}").delete()


def is_in_flight(key: str) -> bool:
    return get_counter_total(f"shopify:{key}") > 0
