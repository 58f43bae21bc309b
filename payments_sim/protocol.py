"""Response and error types, object ids and loopback connections, shared by the server and `Control`."""

import ipaddress
import secrets
from http.client import HTTPConnection
from typing import Any, NamedTuple
from urllib.parse import urlsplit

type Json = dict[str, Any]

API_VERSION = "2026-12-16.endive"


class Response(NamedTuple):
    status: int
    body: Any
    is_replay: bool = False


class ApiError(Exception):
    """An error response in Stripe's JSON format."""

    def __init__(self, message: str, status: int = 400, type: str = "invalid_request_error", **details: str) -> None:
        super().__init__(message)
        self.response = Response(status, {"error": {"type": type, "message": message, **details}})


def generate_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def create_loopback_connection(url: str, timeout: float) -> HTTPConnection:
    """An unopened connection to the host of `url`. It makes no DNS lookup, uses no proxy and follows no redirect."""
    parts = urlsplit(url)
    host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname or ""
    try:
        is_loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = False
    if parts.scheme != "http" or not is_loopback:
        raise ValueError(f"Expected an http:// URL on loopback, not {url!r}.")
    return HTTPConnection(host, parts.port or 80, timeout=timeout)
