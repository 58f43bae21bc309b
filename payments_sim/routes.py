"""Dispatches each request to its handler by method and path."""

from email.message import Message
from urllib.parse import unquote

from payments_sim.control_api import dispatch_control_call
from payments_sim.idempotency import IdempotencyKeys
from payments_sim.ledger import get_or_create_charge, settle_due_refunds
from payments_sim.params import parse_integer, parse_params
from payments_sim.protocol import ApiError, Json, Response, generate_id
from payments_sim.queries import list_objects, retrieve_object
from payments_sim.refunds import handle_refund_request
from payments_sim.serializers import serialize_payment_intent
from payments_sim.store import Store


class Router:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._keys = IdempotencyKeys(store)

    def dispatch_request(self, method: str, target: str, headers: Message, body: str) -> Response:
        path, _, query = target.partition("?")
        with self._store.open_transaction():
            settle_due_refunds(self._store)
        if method == "POST" and path.startswith("/_sim/"):
            # CSRF protection: a browser sends this content type cross-origin only after a CORS preflight.
            if headers.get_content_type() != "application/json":
                raise ApiError("Send the arguments as application/json.", 415)
            with self._store.open_transaction():
                return Response(200, dispatch_control_call(self._store, path.removeprefix("/_sim/"), body))
        if len(headers.get("Authorization", "").split()) != 2:
            raise ApiError("You did not provide an API key.", 401)
        if (method, path) == ("POST", "/v1/refunds"):
            key = headers.get("Idempotency-Key", "")
            return handle_refund_request(self._store, self._keys, key, parse_params(body))
        with self._store.open_transaction():
            if (method, path) == ("POST", "/v1/payment_intents"):
                return Response(200, self._create_payment_intent(parse_params(body)))
            return Response(200, self._dispatch_query(method, path, parse_params(query)))

    def _create_payment_intent(self, params: Json) -> Json:
        if params.get("confirm") != "true" or "currency" not in params:
            raise ApiError("Only a payment intent with a currency that is confirmed at once is simulated.")
        amount = parse_integer(params.get("amount", ""), "amount", minimum=1)
        charge = get_or_create_charge(self._store, amount, params["currency"], generate_id("ch"))
        return serialize_payment_intent(charge)

    def _dispatch_query(self, method: str, path: str, params: Json) -> Json:
        match method, *map(unquote, path.split("/")[1:]):
            case "GET", "v1", ("refunds" | "disputes") as collection:
                return list_objects(self._store, collection.removesuffix("s"), params)
            case "GET", "v1", ("charges" | "payment_intents" | "refunds" | "disputes") as collection, object_id:
                return retrieve_object(self._store, collection.removesuffix("s"), object_id, params)
            case "GET", "v1", "charges", charge_id, "refunds":
                return list_objects(self._store, "refund", params | {"charge": charge_id}) | {"url": path}
        raise ApiError(f"Unrecognized request URL ({method}: {path}).", 404)
