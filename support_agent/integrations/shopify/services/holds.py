"""Holds an order's fulfillment while a confirmed change is pending.

No action places or releases a hold itself. A worker syncs Shopify to `Ledger.is_on_hold`, so the hold is released
whatever the action's final state, and after any crash.
"""

from approvals.steps import StepStatus
from support_agent.integrations.shopify.exceptions import MutationRejected, UnknownResult
from support_agent.integrations.shopify.graphql.client import run_mutation
from support_agent.integrations.shopify.graphql.formats import Node
from support_agent.integrations.shopify.graphql.in_flight import clear_in_flight, is_in_flight, mark_in_flight
from support_agent.integrations.shopify.graphql.pagination import fetch_all_nodes
from support_agent.integrations.shopify.models import OrderLink
from support_agent.integrations.shopify.services.alerts import open_alert
from support_agent.shop.ledger import Ledger
from support_agent.shop.steps import holds_order

HOLD_HANDLE = "support-agent"
HOLD_NOTE = "The customer has asked for a change. Decide on it in support-agent, which then releases this hold."
HOLDABLE_STATUSES = {"OPEN", "SCHEDULED", "ON_HOLD"}


def fetch_fulfillment_orders(order_gid: str) -> list[Node]:
    return fetch_all_nodes("FulfillmentOrders", "order.fulfillmentOrders", id=order_gid)


def sync_holds(link: OrderLink, order: Node | None) -> None:
    """`order` is None if Shopify no longer returns it."""
    if link.order is None:
        return
    ledger = Ledger.from_order(link.order)
    key = f"hold {link.pk}"
    if ledger.is_on_hold:
        OrderLink.objects.filter(pk=link.pk).update(is_held=True)
        for fulfillment_order in fetch_fulfillment_orders(order["id"]) if order else []:
            if fulfillment_order["status"] in HOLDABLE_STATUSES and not _get_own_holds(fulfillment_order):
                _place_hold(ledger, fulfillment_order, key)
    elif link.is_held or (order and order["displayFulfillmentStatus"] == "ON_HOLD"):
        # Checked before the fetch, because a request in flight can place a hold that the fetch does not see.
        has_hold_in_flight = is_in_flight(key)
        if order is None:
            open_alert(key, f"Shopify no longer shows us order {ledger.order}. Release any hold of ours there.")
        else:
            for fulfillment_order in fetch_fulfillment_orders(order["id"]):
                for hold in _get_own_holds(fulfillment_order):
                    _release_hold(ledger, fulfillment_order, hold)
        OrderLink.objects.filter(pk=link.pk).update(is_held=has_hold_in_flight)


def _get_own_holds(fulfillment_order: Node) -> list[Node]:
    holds = fulfillment_order["fulfillmentHolds"]
    return [hold for hold in holds if hold["heldByRequestingApp"] and hold["handle"] == HOLD_HANDLE]


def _place_hold(ledger: Ledger, fulfillment_order: Node, key: str) -> None:
    """`HANDLE` makes a retry harmless. A rejection is only recorded: the customer was told that the order may ship."""
    is_only_request = mark_in_flight(key)
    try:
        run_mutation("Hold", id=fulfillment_order["id"], handle=HOLD_HANDLE, note=HOLD_NOTE)
        _record_provider_call(ledger, "Hold fulfilment", StepStatus.SUCCEEDED)
    except MutationRejected as error:
        _record_provider_call(ledger, "Hold fulfilment", StepStatus.FAILED, problem=str(error))
    if is_only_request:
        clear_in_flight(key)


def _release_hold(ledger: Ledger, fulfillment_order: Node, hold: Node) -> None:
    try:
        run_mutation("ReleaseHold", id=fulfillment_order["id"], hold=hold["id"])
    except MutationRejected as error:
        raise UnknownResult("the hold was not released") from error
    _record_provider_call(ledger, "Release the hold on fulfilment", StepStatus.SUCCEEDED)


def _record_provider_call(ledger: Ledger, description: str, outcome: StepStatus, **details: str) -> None:
    """Adds the entry to the last confirmed action that holds the order."""
    holding_actions = [
        action for action in ledger.actions if action.confirmed_at and action.plan and holds_order(action.steps[0])
    ]
    if holding_actions:
        data = {"step": description, **details}
        holding_actions[-1].record_entry("provider_call", actor="worker", outcome=outcome, data=data)
