"""Serializes stored rows as Stripe API objects."""

import json
from collections.abc import Callable

from payments_sim.protocol import Json
from payments_sim.store import Row

# As at Stripe, these fields are absent, not null, for a refund with any other status.
REFUND_FIELDS_BY_STATUS = {
    "pending": {"pending_reason": "processing"},
    "failed": {"failure_reason": "expired_or_canceled_card"},
}


def _serialize_common_fields(object_type: str, row: Row) -> Json:
    columns = {name: row[name] for name in ("id", "amount", "currency", "created")}
    return {"object": object_type, "metadata": {}, **columns}


def serialize_charge(row: Row) -> Json:
    return _serialize_common_fields("charge", row) | {
        "payment_intent": row["payment_intent"],
        "status": "succeeded",
        "paid": True,
        "captured": True,
        "amount_captured": row["amount"],
        "amount_refunded": row["amount_refunded"],
        "refunded": row["amount_refunded"] == row["amount"],
        "disputed": bool(row["disputed"]),
        "livemode": False,
    }


def serialize_payment_intent(row: Row) -> Json:
    return _serialize_common_fields("payment_intent", row) | {
        "id": row["payment_intent"],
        "latest_charge": row["id"],
        "status": "succeeded",
        "amount_received": row["amount"],
        "livemode": False,
    }


def serialize_refund(row: Row) -> Json:
    return _serialize_common_fields("refund", row) | {
        "charge": row["charge"],
        "payment_intent": row["payment_intent"],
        "status": row["status"],
        "reason": row["reason"],
        "metadata": json.loads(row["metadata"]),
        **REFUND_FIELDS_BY_STATUS.get(row["status"], {}),
    }


def serialize_dispute(row: Row) -> Json:
    return _serialize_common_fields("dispute", row) | {
        "charge": row["charge"],
        "payment_intent": row["payment_intent"],
        "status": row["status"],
        "reason": "general",
        "is_charge_refundable": row["status"] == "won",
        "livemode": False,
    }


SERIALIZERS: dict[str, Callable[[Row], Json]] = {
    "charge": serialize_charge,
    "payment_intent": serialize_payment_intent,
    "refund": serialize_refund,
    "dispute": serialize_dispute,
}
