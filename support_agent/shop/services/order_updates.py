"""Merges an update into a stored order.

Data from the API is current. A file may be months old and is always incomplete, so it may overwrite fewer fields.
"""

from typing import Any

from django.utils import timezone

from approvals.db import sql
from approvals.states import State
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order
from support_agent.shop.schemas import OrderData
from support_agent.shop.services.payment_updates import update_payments
from support_agent.shop.steps import SHOP_STEP

type FieldValues = dict[str, Any]

PRICING_FIELDS = ("discount_cents", "tax_cents")
PERSONAL_FIELDS = ("customer_id", "shipping_address", "shipments", "note")
DELIVERY_FIELDS = ("delivered_at", "delivery_estimated")
OPTIONAL_FIELDS = (*PERSONAL_FIELDS, "shipped_at", "delivered_at")
STATUS_SEQUENCE = Order.Status.values
FORWARD_TRANSITIONS = {
    ("unshipped", "shipped"),
    ("unshipped", "delivered"),
    ("unshipped", "cancelled"),
    ("shipped", "delivered"),
}


def is_outdated_update(data: OrderData, order: Order) -> bool:
    return bool(data.updated_at and order.updated_at and data.updated_at < order.updated_at)


def update_order(ledger: Ledger, data: OrderData, values: FieldValues, *, from_file: bool) -> bool:
    """Returns whether anything changed. The caller holds the order's lock."""
    order = ledger.order
    fill_missing_only = from_file and _has_more_reliable_data(ledger, data)
    if _has_same_prices(order, values):
        del values["lines"]  # keep the stored `paid_cents`: they are allocated once, and an exchange may have set them
    values["updated_at"] = values["updated_at"] or order.updated_at
    if from_file:
        values = _select_missing_values(order, values) if fill_missing_only else _omit_blank_values(order, values)
    if order.cancelled_here:
        values.pop("status", None)
    if order.customer and order.customer.erased_at:
        values = {name: value for name, value in values.items() if name not in PERSONAL_FIELDS}

    changes = {name: value for name, value in values.items() if getattr(order, name) != value}
    has_changed = update_payments(ledger, data.payments, fill_missing_only=fill_missing_only) or bool(changes)
    if has_changed:
        changes["received_at"] = timezone.now()
    if order.from_file and not from_file:
        changes["from_file"] = False
    if changes:
        sql.update_row(order, changes)
    return has_changed


def _has_more_reliable_data(ledger: Ledger, data: OrderData) -> bool:
    """Whether the stored order takes precedence over `data`, which comes from a file."""
    order = ledger.order
    if data.updated_at and data.updated_at > order.received_at:
        return False
    succeeded_steps = (step for action in ledger.actions if action.state == State.SUCCEEDED for step in action.steps)
    if not order.from_file or any(step.kind == SHOP_STEP for step in succeeded_steps):
        return True
    is_newer = data.updated_at and order.updated_at and data.updated_at > order.updated_at
    return not is_newer and STATUS_SEQUENCE.index(data.status) < STATUS_SEQUENCE.index(order.status)


def _select_missing_values(order: Order, values: FieldValues) -> FieldValues:
    """Returns the `values` that `order` lacks, and the status if it is a forward transition."""
    field_names = [name for name in OPTIONAL_FIELDS if not getattr(order, name)]
    if order.delivered_at is None or order.delivery_estimated > values["delivery_estimated"]:
        field_names += DELIVERY_FIELDS
    # An export marks an order delivered as soon as it ships. A shop that reported `shipped` will report the delivery.
    if order.status == Order.Status.SHIPPED and values["delivery_estimated"]:
        field_names = [name for name in field_names if name not in DELIVERY_FIELDS]
    elif (order.status, values["status"]) in FORWARD_TRANSITIONS:
        field_names.append("status")
    return _omit_blank_values(order, {name: values[name] for name in field_names})


def _omit_blank_values(order: Order, values: FieldValues) -> FieldValues:
    """A blank value in a file never clears a field, and an estimated delivery date never replaces an exact one."""
    omitted = {name for name in OPTIONAL_FIELDS if not values.get(name)}
    if not any((values.get("shipping_address") or {}).values()):
        omitted.add("shipping_address")
    if "delivered_at" in omitted or (order.delivered_at and values["delivery_estimated"] > order.delivery_estimated):
        omitted.update(DELIVERY_FIELDS)
    return {name: value for name, value in values.items() if name not in omitted}


def _has_same_prices(order: Order, values: FieldValues) -> bool:
    stored_lines = [line | {"paid_cents": 0} for line in order.lines]
    incoming_lines = [line | {"paid_cents": 0} for line in values["lines"]]
    return stored_lines == incoming_lines and all(getattr(order, name) == values[name] for name in PRICING_FIELDS)
