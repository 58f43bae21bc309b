"""Changes the shipping address. `orderUpdate` overwrites it, so a retry must not undo a later edit by staff."""

import re

from approvals.models import Action
from approvals.steps import Step, StepOutcome, StepStatus
from support_agent.integrations.shopify.changes.preconditions import check_order_is_unshipped
from support_agent.integrations.shopify.exceptions import MutationRejected
from support_agent.integrations.shopify.graphql.formats import Node
from support_agent.integrations.shopify.graphql.in_flight import run_mutation_once
from support_agent.integrations.shopify.mappers.fulfillments import map_shipping_address
from support_agent.shop.serializers import format_address

REGION_CODE_PATTERN = re.compile(r"([A-Z]{2}-)?[A-Z0-9]{1,3}")
ADDRESS_CONFLICT_MESSAGE = (
    "Shopify now has an address that is neither the old one nor the new one. Check which is right."
)


def look_up_step(order: Node, action: Action, step: Step) -> StepOutcome | None:
    current = map_shipping_address(order)
    if format_address(current) == action.preview.get("before", ""):
        return None
    if current and _is_same_address(current, order["shippingAddress"]["province"] or "", action.arguments["address"]):
        return StepOutcome(StepStatus.SUCCEEDED)
    return StepOutcome(StepStatus.MANUAL, problem=ADDRESS_CONFLICT_MESSAGE)


def send_step(order: Node, action: Action, step: Step) -> StepOutcome:
    if blocked_outcome := check_order_is_unshipped(order):
        return blocked_outcome
    address = _build_address_input(action.arguments["address"]) | {
        "phone": (order["shippingAddress"] or {}).get("phone")
    }
    try:
        run_mutation_once(step.get_idempotency_key(action.pk), "ChangeAddress", id=order["id"], address=address)
    except MutationRejected as error:
        # MANUAL keeps the order on hold, and staff can usually correct the address. Only field names are reported,
        # because Shopify's message can contain the address.
        return StepOutcome(StepStatus.MANUAL, problem=f"Shopify refused the {', '.join(error.fields) or 'address'}.")
    return StepOutcome(StepStatus.SUCCEEDED)


def _build_address_input(address: dict[str, str]) -> Node:
    first_name, _, last_name = address["name"].rpartition(" ")
    region = address["region"]
    return {
        "firstName": first_name,
        "lastName": last_name,
        "company": None,
        "address1": address["line1"],
        "address2": address["line2"],
        "city": address["city"],
        "zip": address["postal_code"],
        "countryCode": address["country"],
        # Customers write "California" as often as "CA", and only the older `province` field accepts a name.
        "provinceCode" if not region or REGION_CODE_PATTERN.fullmatch(region) else "province": region or None,
    }


def _is_same_address(current: dict[str, str], region_name: str, requested: dict[str, str]) -> bool:
    """Shopify normalizes case and spacing, converts a region name to its code, and drops it if the country has none."""
    regions = {_normalize_text(current["region"]), _normalize_text(region_name)}
    if current["region"] and requested["region"] and _normalize_text(requested["region"]) not in regions:
        return False
    return all(
        _normalize_text(current[field]) == _normalize_text(requested[field]) for field in requested if field != "region"
    )


def _normalize_text(text: str) -> str:
    return "".join(text.casefold().split())
