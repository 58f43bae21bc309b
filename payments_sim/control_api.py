"""POST /_sim/NAME: the server side of `Control`. The body is a JSON object of the handler's keyword arguments."""

import inspect
import json
import re
from collections.abc import Callable
from typing import Any

from payments_sim.faults import FaultKind
from payments_sim.ledger import (
    RefundRequest,
    StatusSchedule,
    close_dispute,
    create_refund,
    get_or_create_charge,
    open_dispute,
    settle_due_refunds,
    settle_refund,
)
from payments_sim.protocol import ApiError, Json, create_loopback_connection, generate_id
from payments_sim.serializers import serialize_charge, serialize_dispute, serialize_refund
from payments_sim.store import Store

MAX_AMOUNT = 10**12
MAX_SECONDS = 10**9


def dispatch_control_call(store: Store, name: str, body: str) -> Any:
    if name not in HANDLERS:
        raise ApiError(f"No such control method: '{name}'", 404)
    handler = HANDLERS[name]
    try:
        bound_arguments = inspect.signature(handler).bind(store, **json.loads(body))
        return handler(*bound_arguments.args)
    except (TypeError, ValueError) as error:
        raise ApiError(f"Bad arguments for {name}: {error}") from error


def _create_charge(store: Store, amount: int, currency: str, id: str | None) -> Json:
    if not re.fullmatch("[A-Za-z]{3}", currency):
        raise ValueError("currency must be a three-letter code")
    charge = get_or_create_charge(store, _validate_amount(amount), currency, str(id or generate_id("ch")))
    return serialize_charge(charge)


def _enqueue_faults(store: Store, charge_id: str, kinds: list[str], seconds: float | None) -> None:
    store.get_object("charge", charge_id)
    _validate_kinds(kinds)
    if seconds is not None:
        _validate_seconds(seconds)
    for kind in kinds:
        store.insert_row("faults", charge=charge_id, kind=kind, seconds=seconds)


def _configure_chaos(store: Store, rate: float, kinds: list[str], seed: int) -> None:
    if not 0 <= rate <= 1:
        raise ValueError("rate must be from 0 to 1")
    chaos = {"rate": rate, "kinds": _validate_kinds(kinds), "seed": seed, "draws": 0} if rate else None
    store.set_setting("chaos", chaos)


def _settle_refund(store: Store, refund_id: str, status: str) -> None:
    if status not in ("succeeded", "failed"):
        raise ValueError("status must be succeeded or failed")
    settle_refund(store, store.get_object("refund", refund_id), status)


def _create_external_refund(store: Store, charge_id: str, amount: int) -> Json:
    request = RefundRequest(charge_id, _validate_amount(amount))
    return serialize_refund(create_refund(store, request, StatusSchedule()))


def _open_dispute(store: Store, charge_id: str) -> Json:
    return serialize_dispute(open_dispute(store, store.get_object("charge", charge_id)))


def _close_dispute(store: Store, dispute_id: str, won: bool) -> None:
    close_dispute(store, store.get_object("dispute", dispute_id), won)


def _advance_clock(store: Store, seconds: float) -> None:
    store.advance_clock(_validate_seconds(seconds))
    settle_due_refunds(store)


def _configure_webhooks(store: Store, url: str, secret: str) -> None:
    if not all(re.fullmatch("[!-~]+", text) for text in (url, secret)):
        raise ValueError("url and secret must be ASCII text without spaces")
    # Validates `url` now, because the delivery thread has no caller to report an error to.
    create_loopback_connection(url, timeout=0)
    store.set_setting("webhooks", {"url": url, "secret": secret})


def _list_refunds(store: Store, charge_id: str | None) -> list[Json]:
    if charge_id is None:
        rows = store.execute("SELECT * FROM refunds ORDER BY seq")
    else:
        charge = store.get_object("charge", charge_id)
        rows = store.execute("SELECT * FROM refunds WHERE charge = ? ORDER BY seq", charge["id"])
    return [serialize_refund(row) for row in rows]


def _get_request_count(store: Store, charge_id: str) -> int:
    charge = store.get_object("charge", charge_id)
    row = store.fetch_one("SELECT count FROM requests WHERE charge = ?", charge["id"])
    return row["count"] if row else 0


def _validate_amount(amount: int) -> int:
    if type(amount) is not int or not 0 < amount <= MAX_AMOUNT:
        raise ValueError(f"amount must be an integer number of minor units from 1 to {MAX_AMOUNT}")
    return amount


def _validate_seconds(seconds: float) -> float:
    if not 0 <= seconds <= MAX_SECONDS:
        raise ValueError(f"seconds must be from 0 to {MAX_SECONDS}")
    return seconds


def _validate_kinds(kinds: list[str]) -> list[str]:
    if not kinds or not set(kinds) <= set(FaultKind):
        raise ValueError(f"kinds must be one or more of {', '.join(FaultKind)}")
    return kinds


HANDLERS: dict[str, Callable[..., Any]] = {
    "charge": _create_charge,
    "fault": _enqueue_faults,
    "chaos": _configure_chaos,
    "settle": _settle_refund,
    "outside_refund": _create_external_refund,
    "dispute": _open_dispute,
    "close_dispute": _close_dispute,
    "advance": _advance_clock,
    "webhooks": _configure_webhooks,
    "refunds": _list_refunds,
    "requests": _get_request_count,
}
