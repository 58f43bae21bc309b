"""Preconditions for changing an order that was unshipped when the action was approved."""

from approvals.steps import StepOutcome, StepStatus
from support_agent.integrations.shopify.graphql.formats import Node
from support_agent.integrations.shopify.mappers.fulfillments import get_successful_fulfillments
from support_agent.integrations.shopify.services.holds import fetch_fulfillment_orders

SUBMITTED_REQUEST_STATUSES = {"SUBMITTED", "ACCEPTED", "CANCELLATION_REQUESTED", "CANCELLATION_REJECTED"}
FULFILLMENT_STARTED_MESSAGE = (
    "The order is already being fulfilled, and a change in Shopify would not stop that. Ask the warehouse."
)


def check_order_is_unshipped(order: Node) -> StepOutcome | None:
    """Returns the step's outcome if `order` can no longer be changed, and None if it can."""
    if order["cancelledAt"]:
        return StepOutcome(StepStatus.FAILED, problem="already_cancelled")
    if get_successful_fulfillments(order):
        return StepOutcome(StepStatus.FAILED, problem="already_shipped")
    if any(map(_has_fulfillment_started, fetch_fulfillment_orders(order["id"]))):
        return StepOutcome(StepStatus.MANUAL, problem=FULFILLMENT_STARTED_MESSAGE)
    return None


def _has_fulfillment_started(fulfillment_order: Node) -> bool:
    if fulfillment_order["status"] == "OPEN":
        return fulfillment_order["requestStatus"] in SUBMITTED_REQUEST_STATUSES
    return bool(fulfillment_order["status"] == "IN_PROGRESS")
