"""Ends an open return, by receiving its goods or by closing it."""

from approvals.db import sql
from approvals.exceptions import Conflict, NotAllowed
from approvals.handlers import get_handler
from approvals.journal.services import journal_transaction
from approvals.models import Action, Origin
from approvals.services.follow_ups import close_follow_up
from approvals.services.proposals import confirm_action
from support_agent.shop.models import Return
from support_agent.shop.payloads import ReturnPart
from support_agent.shop.pricing import allocate_cents
from support_agent.shop.selectors.orders import lock_order
from support_agent.staff.models import Role, User
from support_agent.tools.base import Caller
from support_agent.tools.builtin.refund_return import RefundReturn
from support_agent.tools.changes import RETURN_FOLLOW_UP
from support_agent.tools.services.proposals import propose_action


def receive_return(action: Action, user: User, quantities: dict[str, int] | None = None) -> Action:
    """Creates the return's only refund, for all its units or for `quantities` by SKU. A repeated call returns it."""
    with journal_transaction():
        return_ = _authorize_and_lock_return(action, user)
        received_parts = return_.parts
        if quantities is not None:
            received_parts = _prorate_parts(return_.parts, quantities, action.currency)
        if return_.refund and received_parts == return_.parts:
            return return_.refund
        _end_return(return_, user, Return.Status.RECEIVED, received_parts)
        cents = max(min(sum(part["refund_cents"] for part in received_parts), action.amount_cents), 0)
        items = ", ".join(f"{part['quantity']} × {part['name']}" for part in received_parts)
        args = RefundReturn.Args(order_id=action.subject, amount_cents=cents, reference=return_.reference, items=items)
        refund = propose_action(
            RefundReturn(),
            args,
            Caller(action.owner, action.chain),
            actor=user.actor,
            origin=Origin.RETURN_REFUND,
            parent=action,
        )
        sql.update_row(return_, {"refund_id": refund.pk})
        # The customer confirmed this amount when they confirmed the return.
        return confirm_action(refund, refund.digest, actor=user.actor)


def close_return(action: Action, user: User, reason: str) -> None:
    """Closes a return whose goods never arrived, which releases its units and amount. The customer sees `reason`."""
    with journal_transaction():
        return_ = _authorize_and_lock_return(action, user)
        text = f"Return {return_.reference} for order {action.subject} was closed with no refund. Reason: {reason}"
        _end_return(return_, user, Return.Status.CLOSED, return_.parts)
        action.record_entry("message", actor="system", data={"role": "system"}, content={"text": text})


def require_open_return(return_: Return) -> None:
    if return_.status != Return.Status.OPEN:
        raise Conflict(f"Return {return_.reference} is already {return_.status}.")


def _authorize_and_lock_return(action: Action, user: User) -> Return:
    if user.role != Role.SHOP and (denial_reason := get_handler(action).get_denial_reason(action, user)):
        raise NotAllowed(denial_reason)
    lock_order(action.subject)
    if return_ := Return.objects.filter(action=action).first():
        return return_
    raise Conflict("This request has not opened a return.")


def _end_return(return_: Return, user: User, status: str, parts: list[ReturnPart]) -> None:
    require_open_return(return_)
    sql.update_row(return_, {"status": status, "parts": parts})
    close_follow_up(RETURN_FOLLOW_UP, return_.pk, actor=user.actor)
    return_.action.record_entry("decision", actor=user.actor, outcome=f"return_{status}", data={"parts": parts})


def _prorate_parts(parts: list[ReturnPart], quantities: dict[str, int], currency: str) -> list[ReturnPart]:
    remaining_quantities = dict(quantities)
    received_parts = []
    for part in parts:
        if (quantity := min(remaining_quantities.get(part["sku"], 0), part["quantity"])) > 0:
            remaining_quantities[part["sku"]] -= quantity
            weights = [quantity, part["quantity"] - quantity]
            paid_cents = allocate_cents(part["paid_cents"], weights, currency)[0]
            refund_cents = allocate_cents(part["refund_cents"], weights, currency)[0]
            received_parts.append(part | {"quantity": quantity, "paid_cents": paid_cents, "refund_cents": refund_cents})
    if any(remaining_quantities.values()) or not received_parts:
        raise Conflict("Those are not the items and quantities of this return.")
    return received_parts
