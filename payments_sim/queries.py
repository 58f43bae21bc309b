"""GET requests: retrieving, listing and expanding objects."""

from payments_sim.params import get_nested_param, parse_integer, reject_unknown_params
from payments_sim.protocol import ApiError, Json
from payments_sim.serializers import SERIALIZERS
from payments_sim.store import Store

SQL_OPERATORS = {"gt": ">", "gte": ">=", "lt": "<", "lte": "<=", "eq": "="}
OBJECT_TYPE_BY_FIELD = {"charge": "charge", "latest_charge": "charge", "payment_intent": "payment_intent"}


def retrieve_object(store: Store, object_type: str, object_id: str, params: Json) -> Json:
    reject_unknown_params(params, "expand")
    row = store.get_object(object_type, object_id)
    return expand_object(store, SERIALIZERS[object_type](row), params)


def list_objects(store: Store, object_type: str, params: Json) -> Json:
    """One page of refunds or disputes, newest first."""
    reject_unknown_params(params, "charge", "payment_intent", "created", "limit", "starting_after", "expand")
    limit = parse_integer(params.get("limit", "10"), "limit", minimum=1, maximum=100)
    conditions = ["TRUE"]
    values: list[object] = []
    for parent_type in params.keys() & {"charge", "payment_intent"}:
        conditions.append("charge = ?")
        values.append(store.get_object(parent_type, params[parent_type], param=parent_type)["id"])
    created = params.get("created", {})
    bounds = created if isinstance(created, dict) else {"eq": created}
    reject_unknown_params(bounds, *SQL_OPERATORS)
    for operator, timestamp in bounds.items():
        conditions.append(f"created {SQL_OPERATORS[operator]} ?")
        values.append(parse_integer(timestamp, "created"))
    if "starting_after" in params:
        cursor_row = store.get_object(object_type, params["starting_after"], param="starting_after")
        conditions.append("(created, seq) < (?, ?)")
        values += [cursor_row["created"], cursor_row["seq"]]
    sql = f"SELECT * FROM {object_type}s WHERE {' AND '.join(conditions)} ORDER BY created DESC, seq DESC LIMIT ?"
    rows = store.execute(sql, *values, limit + 1)
    page = {
        "object": "list",
        "url": f"/v1/{object_type}s",
        "has_more": len(rows) > limit,
        "data": [SERIALIZERS[object_type](row) for row in rows[:limit]],
    }
    return expand_object(store, page, params)


def expand_object(store: Store, api_object: Json, params: Json) -> Json:
    for path in get_nested_param(params, "expand").values():
        # Stripe expands at most four levels. In a deeper path, the fourth segment keeps its dots and matches no field.
        _expand_path(store, api_object, path.split(".", 3))
    return api_object


def _expand_path(store: Store, api_object: Json, path: list[str]) -> None:
    if not path:
        return
    field, *remaining_path = path
    if (api_object["object"], field) == ("charge", "refunds"):
        refunds = list_objects(store, "refund", {"charge": api_object["id"]})
        api_object.setdefault(field, refunds | {"url": f"/v1/charges/{api_object['id']}/refunds"})
    elif field not in api_object or field not in (*OBJECT_TYPE_BY_FIELD, "data"):
        raise ApiError(f"This property cannot be expanded ({field}).", param="expand")
    elif isinstance(api_object[field], str):
        api_object[field] = retrieve_object(store, OBJECT_TYPE_BY_FIELD[field], api_object[field], {})
    children = api_object[field] if field == "data" else [api_object[field]]
    for child in children:
        _expand_path(store, child, remaining_path)
