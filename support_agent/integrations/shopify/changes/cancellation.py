"""Cancels an order. Shopify does so in a background job, and only `cancelledAt` confirms that it succeeded."""

from datetime import timedelta

from django.utils import timezone

from approvals.models import Action
from approvals.services.follow_ups import escalate_action
from approvals.steps import Step, StepOutcome, StepStatus
from support_agent.integrations.shopify.changes.preconditions import check_order_is_unshipped
from support_agent.integrations.shopify.graphql.client import run_query
from support_agent.integrations.shopify.graphql.formats import Node, build_global_id, build_tag, get_legacy_id
from support_agent.integrations.shopify.graphql.in_flight import is_in_flight, run_mutation_once
from support_agent.integrations.shopify.mappers.payments import map_payments
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order

JOB_GRACE_PERIOD = timedelta(minutes=2)


def look_up_step(order: Node, action: Action, step: Step) -> StepOutcome | None:
    if order["cancelledAt"]:
        _escalate_late_payments(order, action)
        return StepOutcome(StepStatus.SUCCEEDED)
    if step.progress != StepStatus.PENDING or timezone.now() - action.changed_at < JOB_GRACE_PERIOD:
        return None
    job = run_query("Job", id=build_global_id("Job", step.reference))["job"]
    # The job may have finished since `order` was fetched, so the order is fetched again.
    if (job is None or job["done"]) and not run_query("Order", id=order["id"])["order"]["cancelledAt"]:
        return StepOutcome(StepStatus.FAILED, problem="Shopify accepted the cancellation, and then did not make it")
    return None


def send_step(order: Node, action: Action, step: Step) -> StepOutcome:
    key = step.get_idempotency_key(action.pk)
    if not is_in_flight(key) and (blocked_outcome := check_order_is_unshipped(order)):
        return blocked_outcome
    job = run_mutation_once(key, "CancelOrder", id=order["id"], note=build_tag("cancellation", key))["job"]
    if not job:
        return StepOutcome(StepStatus.SENT, problem="Shopify: no job")
    return StepOutcome(StepStatus.PENDING, get_legacy_id(job))


def _escalate_late_payments(order: Node, action: Action) -> None:
    """A payment that was captured just before the cancellation has no refund step."""
    ledger = Ledger.from_order(Order.objects.get(pk=action.subject))
    planned_cents = sum(step.cents for step in action.steps) + ledger.order.credited_cents
    if sum(payment.remaining_cents for payment in map_payments(order)) > planned_cents:
        summary = f"Order {action.subject} is cancelled, but Shopify shows more paid than this request refunds."
        escalate_action(action, summary)
