"""Opens a return. Its lines are tagged with the step's key, because `returnCreate` takes no idempotency key."""

from collections import Counter
from collections.abc import Sequence

from approvals.models import Action
from approvals.steps import Step, StepOutcome, StepStatus
from support_agent.integrations.shopify.exceptions import UnknownResult
from support_agent.integrations.shopify.graphql.formats import Node, build_tag, get_legacy_id, parse_tag_key
from support_agent.integrations.shopify.graphql.in_flight import is_in_flight, run_mutation_once
from support_agent.integrations.shopify.graphql.pagination import fetch_all_nodes
from support_agent.integrations.shopify.mappers.lines import map_line_skus
from support_agent.integrations.shopify.models import OpenReturn
from support_agent.shop.payloads import ReturnPart
from support_agent.shop.steps import get_shop_terms

RETURN_TAG = "return"  # `kind` for `build_tag`


def look_up_step(order: Node, action: Action, step: Step) -> StepOutcome | None:
    if (shopify_return := find_shopify_return(order["id"], step.get_idempotency_key(action.pk))) is None:
        return None
    if shopify_return["status"] in ("CANCELED", "DECLINED"):
        return StepOutcome(StepStatus.FAILED, get_legacy_id(shopify_return), "The return was cancelled in Shopify")
    return StepOutcome(StepStatus.SUCCEEDED, get_legacy_id(shopify_return))


def send_step(order: Node, action: Action, step: Step) -> StepOutcome:
    key = step.get_idempotency_key(action.pk)
    unmatched_units = count_units_by_sku(get_shop_terms(step)["parts"])
    skus = map_line_skus(order)
    # If the earlier request completed now, its units would appear to belong to another return.
    if is_in_flight(key):
        raise UnknownResult("an earlier call may still arrive")
    return_lines = []
    for line in _fetch_returnable_lines(order):
        sku = skus.get(line["fulfillmentLineItem"]["lineItem"]["id"], "")
        if quantity := min(unmatched_units[sku], line["quantity"]):
            unmatched_units[sku] -= quantity
            return_line = {
                "fulfillmentLineItemId": line["fulfillmentLineItem"]["id"],
                "quantity": quantity,
                "returnReasonNote": build_tag(RETURN_TAG, key),
            }
            return_lines.append(return_line)
    if unmatched_units.total():
        return StepOutcome(StepStatus.FAILED, problem="Shopify shows these items as already returned, or never sent")
    OpenReturn.objects.get_or_create(action=action, defaults={"link_id": int(get_legacy_id(order))})
    return_input = {"orderId": order["id"], "returnLineItems": return_lines}
    shopify_return = run_mutation_once(key, "OpenReturn", input=return_input)["return"]
    if not shopify_return:
        return StepOutcome(StepStatus.SENT, problem="Shopify: no return")
    return StepOutcome(StepStatus.SUCCEEDED, get_legacy_id(shopify_return))


def find_shopify_return(order_gid: str, key: str) -> Node | None:
    for shopify_return in fetch_all_nodes("Returns", "order.returns", id=order_gid):
        lines = shopify_return["returnLineItems"]["nodes"]
        if any(parse_tag_key(line["returnReasonNote"], RETURN_TAG) == key for line in lines):
            return shopify_return
    return None


def count_units_by_sku(parts: Sequence[ReturnPart]) -> Counter[str]:
    return sum((Counter({part["sku"]: part["quantity"]}) for part in parts), Counter())


def _fetch_returnable_lines(order: Node) -> list[Node]:
    path = "returnableFulfillment.returnableFulfillmentLineItems"
    return [
        line
        for fulfillment in fetch_all_nodes("Returnable", "returnableFulfillments", id=order["id"])
        for line in fetch_all_nodes("ReturnableLines", path, id=fulfillment["id"])
    ]
