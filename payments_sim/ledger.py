"""State changes of charges, refunds and disputes. Each function raises any `ApiError` before its first write."""

import json
from typing import NamedTuple

from payments_sim.protocol import ApiError, Json, generate_id
from payments_sim.serializers import serialize_charge, serialize_dispute, serialize_refund
from payments_sim.store import Row, Store
from payments_sim.webhooks import enqueue_events


class RefundRequest(NamedTuple):
    charge_id: str
    amount: int | None = None
    reason: str | None = None
    metadata: Json | None = None


class StatusSchedule(NamedTuple):
    """A refund is created with `initial_status`, and changes to any `next_status` after `delay_seconds`."""

    initial_status: str = "succeeded"
    next_status: str | None = None
    delay_seconds: float = 0


def get_or_create_charge(store: Store, amount: int, currency: str, object_id: str) -> Row:
    """The charge `ch_X` belongs to the payment intent `pi_X`, and `object_id` may be either."""
    if not object_id.startswith(("ch_", "pi_")):
        raise ApiError("The id must start with ch_ or pi_.", param="id")
    suffix = object_id[3:]
    if charge := store.fetch_one("SELECT * FROM charges WHERE id = ?", f"ch_{suffix}"):
        return charge
    return store.insert_row(
        "charges",
        id=f"ch_{suffix}",
        payment_intent=f"pi_{suffix}",
        created=int(store.get_time()),
        amount=amount,
        currency=currency.lower(),
    )


def create_refund(store: Store, request: RefundRequest, schedule: StatusSchedule) -> Row:
    charge = store.get_object("charge", request.charge_id)
    remaining = charge["amount"] - charge["amount_refunded"]
    amount = request.amount or remaining
    _check_not_disputed(store, charge)
    if not remaining:
        raise ApiError(f"Charge {charge['id']} has already been refunded.", code="charge_already_refunded")
    if amount > remaining:
        message = f"The refund of {amount} is more than the {remaining} left on the charge."
        raise ApiError(message, code="amount_too_large", param="amount")
    refund = store.insert_row(
        "refunds",
        id=generate_id("re"),
        **_build_common_columns(store, charge),
        amount=amount,
        status=schedule.initial_status,
        reason=request.reason,
        metadata=json.dumps(request.metadata or {}),
        next_status=schedule.next_status,
        next_at=store.get_time() + schedule.delay_seconds if schedule.next_status else None,
    )
    enqueue_events(store, serialize_refund(refund), "refund.created")
    charge = _add_refunded_amount(store, charge["id"], amount)
    enqueue_events(store, serialize_charge(charge), "charge.refunded")
    return refund


def settle_refund(store: Store, refund: Row, status: str) -> None:
    if refund["status"] == status:
        return
    if refund["status"] == "failed":
        raise ApiError(f"Refund {refund['id']} has failed, which is final.")
    [refund] = store.execute(
        "UPDATE refunds SET status = ?, next_status = NULL, next_at = NULL WHERE id = ? RETURNING *",
        status,
        refund["id"],
    )
    enqueue_events(store, serialize_refund(refund), "refund.updated")
    if status == "failed":
        _add_refunded_amount(store, refund["charge"], -refund["amount"])
        enqueue_events(store, serialize_refund(refund), "refund.failed")


def settle_due_refunds(store: Store) -> None:
    for refund in store.execute("SELECT * FROM refunds WHERE next_at <= ? ORDER BY next_at", store.get_time()):
        settle_refund(store, refund, refund["next_status"])


def open_dispute(store: Store, charge: Row) -> Row:
    _check_not_disputed(store, charge)
    store.execute("UPDATE charges SET disputed = 1 WHERE id = ?", charge["id"])
    dispute = store.insert_row(
        "disputes",
        id=generate_id("dp"),
        **_build_common_columns(store, charge),
        amount=charge["amount"],
        status="needs_response",
    )
    enqueue_events(store, serialize_dispute(dispute), "charge.dispute.created", "charge.dispute.funds_withdrawn")
    return dispute


def close_dispute(store: Store, dispute: Row, won: bool) -> None:
    if dispute["status"] != "needs_response":
        raise ApiError(f"Dispute {dispute['id']} is already closed.")
    status = "won" if won else "lost"
    [dispute] = store.execute("UPDATE disputes SET status = ? WHERE id = ? RETURNING *", status, dispute["id"])
    enqueue_events(store, serialize_dispute(dispute), "charge.dispute.closed")
    if won:
        enqueue_events(store, serialize_dispute(dispute), "charge.dispute.funds_reinstated")


def _check_not_disputed(store: Store, charge: Row) -> None:
    if store.fetch_one("SELECT 1 FROM disputes WHERE charge = ? AND status != 'won'", charge["id"]):
        raise ApiError(f"Charge {charge['id']} has been charged back.", code="charge_disputed")


def _build_common_columns(store: Store, charge: Row) -> Json:
    """The columns that a new refund and a new dispute both take from `charge` and the clock."""
    return {
        "charge": charge["id"],
        "payment_intent": charge["payment_intent"],
        "currency": charge["currency"],
        "created": int(store.get_time()),
    }


def _add_refunded_amount(store: Store, charge_id: str, amount: int) -> Row:
    sql = "UPDATE charges SET amount_refunded = amount_refunded + ? WHERE id = ? RETURNING *"
    return store.execute(sql, amount, charge_id)[0]
