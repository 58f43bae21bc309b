"""Parsing and validation of Stripe's form-encoded parameters."""

import re
from urllib.parse import parse_qsl

from payments_sim.protocol import ApiError, Json

NESTED_PARAMS = ("created", "expand", "metadata")


def parse_params(form: str) -> Json:
    """Turn `amount=1&metadata[a]=b&expand[]=c` into `{"amount": "1", "metadata": {"a": "b"}, "expand": {"2": "c"}}`."""
    params: Json = {}
    nested_params: dict[str, dict[str, str]] = {}
    for index, (name, value) in enumerate(parse_qsl(form, keep_blank_values=True)):
        if (match := re.fullmatch(r"(\w+)\[([^][]*)]", name)) and match[1] in NESTED_PARAMS:
            nested_params.setdefault(match[1], {})[match[2] or str(index)] = value
        elif value:
            params[name] = value
    return params | nested_params


def reject_unknown_params(params: Json, *allowed_names: str) -> None:
    for name in params:
        if name not in allowed_names:
            raise ApiError(f"Received unknown parameter: {name}", code="parameter_unknown", param=name)


def get_nested_param(params: Json, name: str) -> dict[str, str]:
    value = params.get(name, {})
    if not isinstance(value, dict):
        raise ApiError(f"Invalid {name}: send it as {name}[...]=value.", param=name)
    return value


def parse_integer(text: str, name: str, minimum: int = 0, maximum: int = 10**18) -> int:
    if not re.fullmatch(r"[0-9]{1,18}", text) or not minimum <= int(text) <= maximum:
        message = f"Invalid {name}: expected an integer from {minimum} to {maximum}."
        raise ApiError(message, code="parameter_invalid_integer", param=name)
    return int(text)
