"""POST /v1/refunds: the only API request that pays money out, and so the only one that faults are injected into."""

from payments_sim.faults import Fault, FaultKind, pop_next_fault
from payments_sim.idempotency import IdempotencyKeys, build_key_in_use_error
from payments_sim.ledger import RefundRequest, create_refund
from payments_sim.params import get_nested_param, parse_integer, reject_unknown_params
from payments_sim.protocol import ApiError, Json, Response
from payments_sim.queries import expand_object
from payments_sim.serializers import serialize_refund
from payments_sim.store import Store

REFUND_REASONS = ("duplicate", "fraudulent", "requested_by_customer")
SERVER_ERROR_RESPONSE = ApiError("An unknown error occurred.", 500, "api_error").response


def handle_refund_request(store: Store, keys: IdempotencyKeys, key: str, params: Json) -> Response:
    """Raises ConnectionError if a fault drops the connection without a response."""
    with store.open_transaction():
        charge_id = _resolve_charge_id(store, params)
        _increment_request_count(store, charge_id)
        fault = pop_next_fault(store, charge_id)
    _raise_early_fault(fault)
    request = _parse_refund_request(charge_id, params)
    with keys.lock_key(key):
        if fault.kind is FaultKind.SLOW_START:
            store.closed.wait(fault.delay_seconds)
        # The refund and its key commit together, so a crash cannot leave one without the other.
        with store.open_transaction():
            response = keys.execute_once(key, params, lambda: _execute_refund(store, request, fault, params))
            if fault.kind is FaultKind.EXPIRED_KEY:
                keys.delete_key(key)
    if fault.kind is FaultKind.DELAY:
        store.closed.wait(fault.delay_seconds)
    if fault.kind in (FaultKind.LOST_ANSWER, FaultKind.EXPIRED_KEY):
        raise ConnectionAbortedError
    return response


def _resolve_charge_id(store: Store, params: Json) -> str:
    match [name for name in ("charge", "payment_intent") if name in params]:
        case [object_type]:
            return str(store.get_object(object_type, params[object_type], param=object_type)["id"])
    raise ApiError("Provide exactly one of charge and payment_intent.")


def _increment_request_count(store: Store, charge_id: str) -> None:
    store.execute("INSERT INTO requests VALUES (?, 1) ON CONFLICT (charge) DO UPDATE SET count = count + 1", charge_id)


def _raise_early_fault(fault: Fault) -> None:
    """These faults occur before the idempotency key is looked up, so no response is stored under it."""
    match fault.kind:
        case FaultKind.UNREACHABLE:
            raise ConnectionAbortedError
        case FaultKind.RATE_LIMIT:
            raise ApiError("Too many requests.", 429, code="rate_limit")
        case FaultKind.CONFLICT:
            raise build_key_in_use_error()


def _parse_refund_request(charge_id: str, params: Json) -> RefundRequest:
    reject_unknown_params(params, "charge", "payment_intent", "amount", "reason", "metadata", "expand")
    if (reason := params.get("reason")) not in (None, *REFUND_REASONS):
        raise ApiError(f"Invalid reason: must be one of {', '.join(REFUND_REASONS)}.", param="reason")
    metadata = {name: value for name, value in get_nested_param(params, "metadata").items() if value}
    if len(metadata) > 50 or any(len(name) > 40 or len(value) > 500 for name, value in metadata.items()):
        raise ApiError("Metadata holds up to 50 keys of 40 characters, with values of 500.", param="metadata")
    amount = parse_integer(params["amount"], "amount", minimum=1) if "amount" in params else None
    return RefundRequest(charge_id, amount, reason, metadata)


def _execute_refund(store: Store, request: RefundRequest, fault: Fault, params: Json) -> Response:
    if fault.kind is FaultKind.CACHED_500:
        return SERVER_ERROR_RESPONSE
    if fault.kind is FaultKind.DECLINE:
        return ApiError(f"Charge {request.charge_id} cannot be refunded.", code="charge_not_refundable").response
    try:
        refund = create_refund(store, request, fault.status_schedule)
    except ApiError as error:
        return error.response
    # An invalid `expand` raises, which rolls the refund back and stores no response, like any other invalid parameter.
    body = expand_object(store, serialize_refund(refund), params)
    return SERVER_ERROR_RESPONSE if fault.kind is FaultKind.PAID_500 else Response(200, body)
