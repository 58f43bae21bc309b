"""Parses environment variables. An empty variable counts as unset, and an invalid one raises `InvalidSetting`.

Error messages name the variable but never include its value, which may contain a password.
"""

import os
import re
from ipaddress import ip_address
from typing import Any
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured

BOOLEAN_VALUES = dict.fromkeys(["1", "true", "yes", "on"], True) | dict.fromkeys(["0", "false", "no", "off"], False)


class InvalidSetting(ImproperlyConfigured):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"{name} {problem}.")


def get_text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def get_list(name: str) -> list[str]:
    return get_text(name).replace(",", " ").split()


def get_boolean(name: str) -> bool:
    if (value := BOOLEAN_VALUES.get(get_text(name, "false").lower())) is None:
        raise InvalidSetting(name, "must be true or false")
    return value


def get_number[N: (int, float)](name: str, default: N, minimum: float, maximum: float) -> N:
    """Parses the value as `type(default)`. Both bounds are inclusive."""
    value: N = _parse_number(name, get_text(name, str(default)), type(default), minimum, maximum)
    return value


def get_numbers(name: str, minimum: float, maximum: float) -> list[float]:
    return [_parse_number(name, item, float, minimum, maximum) for item in get_list(name)]


def get_url(name: str, *schemes: str) -> str:
    if value := get_text(name):
        _parse_url(name, value, schemes)
    return value


def get_web_url(name: str, default: str = "") -> str:
    """Allows plain http only for a loopback host, because requests to the URL carry keys and customer data."""
    return _parse_web_url(name, get_text(name)).geturl() if get_text(name) else default


def get_origin(name: str) -> str:
    return get_text(name) and _parse_origin(name, get_text(name))


def get_origins(name: str) -> list[str]:
    return [_parse_origin(name, item) for item in get_list(name)]


def _parse_number(name: str, value: str, number_type: type, minimum: float, maximum: float) -> Any:
    try:
        if minimum <= number_type(value) <= maximum:
            return number_type(value)
    except ValueError:
        pass
    description = "whole number" if number_type is int else "number"
    raise InvalidSetting(name, f"must be a {description} from {minimum:,} to {maximum:,}")


def _parse_url(name: str, value: str, schemes: tuple[str, ...]) -> SplitResult:
    try:
        parts = urlsplit(value)
        if parts.scheme in schemes and parts.port != 0 and "://" in value:
            return parts
    except ValueError:
        raise InvalidSetting(name, "has a malformed host or port. Percent-encode any password in it") from None
    raise InvalidSetting(name, f"must be a URL that starts with {' or '.join(f'{scheme}://' for scheme in schemes)}")


def _parse_web_url(name: str, value: str) -> SplitResult:
    parts = _parse_url(name, value, ("https", "http"))
    if not re.fullmatch(r"[\w.:-]+", parts.hostname or "", re.ASCII):
        raise InvalidSetting(name, "must name one host, such as https://example.com")
    if parts.scheme == "http" and not _is_loopback(parts.hostname or ""):
        raise InvalidSetting(name, "must start with https://, unless its host is localhost or 127.0.0.1")
    return parts


def _parse_origin(name: str, value: str) -> str:
    """Normalizes `value` to the form of a browser's `Origin` header."""
    parts = _parse_web_url(name, value)
    if parts.path.strip("/") or parts.query or parts.fragment or parts.username:
        raise InvalidSetting(name, "takes a scheme and a host with no path, such as https://example.com")
    return f"{parts.scheme}://{parts.netloc.lower()}".removesuffix(":443" if parts.scheme == "https" else ":80")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
