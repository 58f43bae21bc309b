"""Renewals, staff proposals and counter-offers. Each is a new action that passes the rules and needs confirmation."""

from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.utils import timezone

from approvals.exceptions import Conflict, NotAllowed
from approvals.journal.services import journal_transaction
from approvals.models import Action, Origin
from approvals.services.votes import cast_vote, reject_action
from approvals.states import State
from support_agent.policy.rules import PAYOUT_TOOLS
from support_agent.shop.models import Customer
from support_agent.shop.selectors.orders import lock_order
from support_agent.staff.models import User
from support_agent.tools.base import ActionTool, Caller
from support_agent.tools.registry import get_action_tool, get_offered_tools
from support_agent.tools.services.proposals import omit_idempotency_key, propose_action

# A renewal within this period keeps the original `asked_at`, at which the refund window is evaluated. Without a limit,
# one expired action would keep the window open indefinitely.
RENEWAL_GRACE_PERIOD = timedelta(days=7)


def renew_expired_action(expired: Action) -> Action:
    """Proposes again an action that expired unconfirmed. A repeated call returns the same new action."""
    if not is_renewable(expired):
        raise Conflict("Only a request that was not confirmed in time can be asked again.")
    with journal_transaction():
        lock_order(expired.subject)
        if renewed := expired.children.first():
            return renewed
        caller = Caller(expired.owner, expired.chain)
        now = timezone.now()
        asked_at = expired.asked_at if now - expired.asked_at <= RENEWAL_GRACE_PERIOD else now
        return _propose_with_new_key(
            expired.tool, expired.arguments, caller, "customer", parent=expired, asked_at=asked_at
        )


def is_renewable(action: Action) -> bool:
    return action.state == State.EXPIRED and action.confirmed_at is None and action.origin == Origin.MODEL


def propose_staff_action(customer_id: int, chain: UUID, staff: User, tool: str, arguments: dict[str, Any]) -> Action:
    """Stores `staff` as `raised_by`, so that they cannot approve the action themselves."""
    if not staff.can_approve:
        raise NotAllowed("Only a supervisor can raise a request.")
    if not isinstance(get_offered_tools().get(tool), ActionTool):
        raise Conflict("That is not a request that can be raised.")
    with journal_transaction():
        caller = Caller(customer_id, chain)
        action = _propose_with_new_key(tool, arguments, caller, staff.actor, origin=Origin.STAFF, raised_by=staff)
        if Customer.objects.get(pk=customer_id).erased_at:
            raise Conflict("This customer has been erased, so nothing more can be raised for them.")
        if _has_unconfirmed_duplicate(action):
            raise Conflict("The same request already waits for the customer to confirm it.")
    return action


def make_counter_offer(
    action: Action, digest: str, staff: User, *, tool: str, amount_cents: int, reason: str
) -> Action:
    """Rejects `action`, which stops the model from requesting the difference, and proposes less or store credit."""
    if action.tool not in PAYOUT_TOOLS or tool not in PAYOUT_TOOLS:
        raise Conflict("A counter-offer is a refund or store credit in place of a refund or store credit.")
    is_credit_instead = tool == "issue_store_credit" and action.tool != tool
    if amount_cents > action.amount_cents or (amount_cents == action.amount_cents and not is_credit_instead):
        raise Conflict("A counter-offer is less money, or store credit instead.")
    with journal_transaction():
        lock_order(action.subject)
        action = reject_action(action, digest, staff, reason)
        arguments = action.arguments | {"amount_cents": amount_cents}
        caller = Caller(action.owner, action.chain)
        action_fields = {"origin": Origin.COUNTER_OFFER, "parent": action, "asked_at": action.asked_at}
        # Copy `raised_by`, so that the author of `action` cannot vote on a colleague's counter-offer to it.
        offer = _propose_with_new_key(
            tool, arguments, caller, staff.actor, raised_by_id=action.raised_by_id, **action_fields
        )
        cast_vote(offer, staff, approves=True)
        guidance = f"A supervisor replaced request {action.pk} with their own offer, {offer.pk}."
        offer.record_entry("guidance", actor="system", data={"text": f"{guidance} Do not request the difference."})
    return offer


def _has_unconfirmed_duplicate(action: Action) -> bool:
    """A form that is submitted twice would create two actions, and both could be paid."""
    unconfirmed = Action.objects.filter(subject=action.subject, tool=action.tool, state=State.AWAITING_CUSTOMER)
    others = unconfirmed.filter(chain=action.chain).exclude(pk=action.pk)
    return any(omit_idempotency_key(other.arguments) == omit_idempotency_key(action.arguments) for other in others)


def _propose_with_new_key(
    tool_name: str, arguments: dict[str, Any], caller: Caller, actor: str, **action_fields: Any
) -> Action:
    tool = get_action_tool(tool_name)
    if "idempotency_key" in tool.Args.model_fields:
        arguments = arguments | {"idempotency_key": uuid4().hex}
    return propose_action(tool, tool.Args.model_validate(arguments), caller, actor=actor, **action_fields)
