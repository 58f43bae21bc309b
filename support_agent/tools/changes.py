"""Code shared by the tools that change an order: cancellations, address changes, returns and exchanges."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.utils import timezone

from approvals.models import Action
from approvals.services.follow_ups import escalate_action, open_follow_up
from approvals.states import RESERVING_STATES
from approvals.steps import Step
from support_agent.policy.selectors import get_current_policy
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order, Return
from support_agent.shop.payloads import PricedUnits
from support_agent.shop.pricing import UnitBalance
from support_agent.shop.steps import get_shop_terms
from support_agent.tools.base import ToolError

MAY_SHIP_WARNING = "The order may ship before this is approved. If it does, a person will help you."
RETURN_FOLLOW_UP = "return"  # the `FollowUp.kind` of an open return


def require_order_status(ledger: Ledger, *allowed_statuses: str, suggested_action: str) -> None:
    if ledger.order.status not in allowed_statuses:
        state = "has not shipped yet" if ledger.order.status == Order.Status.UNSHIPPED else f"is {ledger.order.status}"
        raise ToolError("WRONG_ORDER_STATE", f"This order {state}.", suggested_action)


def require_no_pending_change(ledger: Ledger, *tool_names: str) -> None:
    """Two conflicting changes in progress could reach the shop in either order."""
    if any(action.tool in tool_names and action.state in RESERVING_STATES for action in ledger.actions):
        message = "Another change to this order is still in progress."
        raise ToolError("CHANGE_IN_PROGRESS", message, "The customer can wait for it, or withdraw it on its card.")


def deduct_units(balances: dict[str, UnitBalance], sku: str, quantity: int) -> PricedUnits:
    """Removes `quantity` units of `sku` from `balances`, and returns them with the amount paid for them."""
    if sku not in balances:
        raise ToolError("ITEM_NOT_IN_ORDER", "This order has no item with that SKU.", "Use a SKU from get_order.")
    balance = balances[sku]
    if quantity > balance.quantity:
        message = f"Only {balance.quantity} of {balance.name} can still be returned or exchanged."
        raise ToolError("QUANTITY_EXCEEDS_RETURNABLE", message, "Tell the customer, and check the quantity with them.")
    paid_cents = balance.price_units(quantity)
    balance.remove_units(quantity, paid_cents)
    return PricedUnits(sku=sku, name=balance.name, quantity=quantity, paid_cents=paid_cents)


def sum_quantities(quantities: Iterable[tuple[Any, int]]) -> Counter[Any]:
    totals: Counter[Any] = Counter()
    for key, quantity in quantities:
        totals[key] += quantity
    return totals


def open_return(order: Order, action: Action, step: Step) -> None:
    policy = get_current_policy().policy
    deadline = timezone.localdate(timezone=policy.zone) + timedelta(days=policy.return_within_days)
    return_ = Return.objects.create(
        action=action,
        order=order,
        parts=get_shop_terms(step)["parts"],
        address=policy.return_address,
        deadline=deadline,
    )
    summary = f"Return {return_.reference} is due by {deadline:%-d %B}. Mark it received when the goods arrive."
    open_follow_up(RETURN_FOLLOW_UP, action.pk, summary, action=action)
    if not policy.return_address:
        escalate_action(action, f"No return address is set, so tell the customer where {return_.reference} goes.")


def format_return_instructions(action: Action) -> str:
    return_ = Return.objects.get(action=action)
    destination = f"to {return_.address}" if return_.address else "to the address that the team will give you here"
    deadline = f"{return_.deadline:%-d %B %Y}"
    return f"Send the items {destination} by {deadline}, marked with the reference {return_.reference}."
