"""Formats each log record as one line of JSON.

Any text that could contain customer data or a secret is omitted rather than redacted by pattern: every exception
message, and every string that a library interpolates into its log messages.
"""

import json
import logging
import traceback
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

FIRST_PARTY_PACKAGES = ("approvals", "support_agent")
OMITTED = "[omitted]"
ERROR_CODE_ATTRIBUTES = ("sqlstate", "sqlite_errorname", "errno", "status_code", "http_status", "smtp_code")


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        fields = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _format_message(record),
            "source": f"{record.module}.{record.funcName}:{record.lineno}",
            "process": record.process,
            **_get_context_fields(record),
            "errors": [_serialize_exception(cause) for cause in _iterate_exception_chain(error)],
        }
        return json.dumps({name: value for name, value in fields.items() if value}, default=str)


def _format_message(record: logging.LogRecord) -> str:
    """First-party loggers pass only ids as `args`. A library's message without `args` may already be interpolated."""
    is_first_party = record.name.partition(".")[0] in FIRST_PARTY_PACKAGES
    if not isinstance(record.msg, str) or not (record.args or is_first_party):
        return ""
    if isinstance(record.args, Mapping):
        return record.msg % {name: _sanitize_argument(value, is_first_party) for name, value in record.args.items()}
    if record.args:
        return record.msg % tuple(_sanitize_argument(value, is_first_party) for value in record.args)
    return record.msg


def _sanitize_argument(value: object, is_first_party: bool) -> object:
    if isinstance(value, BaseException):
        return type(value).__name__
    return value if isinstance(value, int | float | UUID) or (is_first_party and isinstance(value, str)) else OMITTED


def _get_context_fields(record: logging.LogRecord) -> dict[str, Any]:
    """Django attaches the request, and Celery the task. The route replaces the path, which may contain a token."""
    match = getattr(getattr(record, "request", None), "resolver_match", None)
    task = getattr(record, "data", None) if record.name.startswith("celery.") else None
    return {
        "route": match and f"/{match.route}",
        "status": getattr(record, "status_code", None),
        "task": isinstance(task, dict) and task.get("name"),
    }


def _iterate_exception_chain(error: BaseException | None) -> Iterator[BaseException]:
    seen_ids = set()
    while error is not None and id(error) not in seen_ids:
        seen_ids.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _serialize_exception(error: BaseException) -> dict[str, Any]:
    frames = traceback.walk_tb(error.__traceback__)
    return {
        "type": f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins."),
        **{name: code for name in ERROR_CODE_ATTRIBUTES if (code := getattr(error, name, None))},
        "stack": [f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}:{lineno}" for frame, lineno in frames],
    }
