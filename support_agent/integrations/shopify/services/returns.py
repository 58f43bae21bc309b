"""Closes or cancels a return in Shopify once it has ended locally. The refund is a separate action."""

from approvals.models import Action
from support_agent.integrations.shopify.changes.returns import count_units_by_sku, find_shopify_return
from support_agent.integrations.shopify.exceptions import MutationRejected
from support_agent.integrations.shopify.graphql.client import run_mutation
from support_agent.integrations.shopify.graphql.formats import Node
from support_agent.integrations.shopify.graphql.in_flight import run_mutation_once
from support_agent.integrations.shopify.graphql.pagination import fetch_all_nodes
from support_agent.integrations.shopify.mappers.lines import map_line_skus
from support_agent.integrations.shopify.models import OpenReturn
from support_agent.integrations.shopify.selectors import get_returns_to_complete
from support_agent.integrations.shopify.services.alerts import open_alert
from support_agent.integrations.shopify.services.orders import fetch_order
from support_agent.shop.models import Return, format_return_reference


def complete_return_if_due(return_action: Action) -> None:
    if open_return := get_returns_to_complete().filter(action=return_action).first():
        complete_return(open_return, fetch_order(open_return.link_id))


def complete_return(open_return: OpenReturn, order: Node | None) -> None:
    key = open_return.action.steps[0].get_idempotency_key(open_return.pk)
    local_return = Return.objects.filter(action=open_return.pk).first()
    problem = "" if order else "it no longer shows us the order"
    if order and (shopify_return := find_shopify_return(order["id"], key)) and shopify_return["status"] == "OPEN":
        try:
            if local_return is None or local_return.status == Return.Status.CLOSED:
                run_mutation("CancelReturn", id=shopify_return["id"])
            elif _process_return(order, shopify_return, local_return, key) == "OPEN":
                run_mutation("CloseReturn", id=shopify_return["id"])
        except MutationRejected as error:
            is_still_open = (find_shopify_return(order["id"], key) or shopify_return)["status"] == "OPEN"
            problem = str(error) if is_still_open else ""
    if problem:
        label = f"Return {format_return_reference(open_return.pk)} of order {open_return.action.subject}"
        open_alert(key, f"{label} has ended here, but not in Shopify ({problem}). Close it there, with no refund.")
    OpenReturn.objects.filter(pk=open_return.pk).delete()


def _process_return(order: Node, shopify_return: Node, local_return: Return, key: str) -> str:
    """Processes the received units that Shopify has not processed yet. Returns the return's status in Shopify."""
    received_units = count_units_by_sku(local_return.parts)
    skus = map_line_skus(order)
    unprocessed_lines = []
    for line in fetch_all_nodes("ReturnLines", "return.returnLineItems", id=shopify_return["id"]):
        sku = skus[line["fulfillmentLineItem"]["lineItem"]["id"]]
        quantity = min(received_units[sku], line["quantity"])
        received_units[sku] -= quantity
        if quantity > line["processedQuantity"]:
            unprocessed_lines.append({"id": line["id"], "quantity": quantity - line["processedQuantity"]})
    if unprocessed_lines:
        payload = run_mutation_once(f"process {key}", "ProcessReturn", id=shopify_return["id"], lines=unprocessed_lines)
        shopify_return = payload["return"]
    return str(shopify_return["status"])
