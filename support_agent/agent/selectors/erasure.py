"""Reads that precede an erasure: which customer it affects, and what blocks it."""

from django.db.models import Q
from pydantic import TypeAdapter, ValidationError

from approvals.models import Action, Origin
from approvals.states import IN_PROGRESS_STATES, UNSENT_STATES, State
from approvals.steps import StepStatus, get_reachable_steps
from support_agent.core.schemas import Email
from support_agent.shop.models import Customer, Return
from support_agent.shop.references import CUSTOMER_NUMBER_PATTERN
from support_agent.shop.steps import REFUND_STEP


def find_customer_by_email_or_id(email_or_id: str) -> Customer | None:
    """Returns None if `email_or_id` is malformed, or if the customer is unknown or already erased."""
    customers = Customer.objects.filter(erased_at=None)
    try:
        if CUSTOMER_NUMBER_PATTERN.fullmatch(email_or_id):
            return customers.get(pk=int(email_or_id))
        return customers.get(email=TypeAdapter(Email).validate_python(email_or_id))
    except ValidationError, Customer.DoesNotExist:
        return None


def count_orders_and_conversations(customer: Customer) -> tuple[int, int]:
    return customer.orders.count(), customer.conversations.count()


def list_erasure_blockers(customer: Customer) -> list[str]:
    """Returns one message for each unfinished action or open return that still needs the customer's data."""
    actions = Action.objects.filter(owner=customer.pk).order_by("created_at")
    # The shop has received the goods, so erasure must not withdraw this refund.
    is_unsent_return_refund = Q(origin=Origin.RETURN_REFUND, state__in=UNSENT_STATES)
    open_returns = Return.objects.filter(action__in=actions, status=Return.Status.OPEN)
    action_blockers = [
        f"Request {action.pk} ({action.tool}) on order {action.subject} is not finished "
        f"({action.get_state_display().lower()}): see it through first."
        for action in actions.filter(is_unsent_return_refund | Q(state__in=IN_PROGRESS_STATES))
        if not _has_only_pending_refunds(action)
    ]
    return_blockers = [
        f"Return {open_return.reference} on order {open_return.order_id} is open: receive or close it first."
        for open_return in open_returns
    ]
    return action_blockers + return_blockers


def _has_only_pending_refunds(action: Action) -> bool:
    """True if every unfinished step is a refund that is pending at the provider."""
    unfinished_steps = [
        step
        for step in get_reachable_steps(action.steps)
        if not StepStatus(step.progress).is_later_than(StepStatus.PENDING)
    ]
    return action.state == State.PENDING and all(
        step.kind == REFUND_STEP and step.progress == StepStatus.PENDING for step in unfinished_steps
    )
