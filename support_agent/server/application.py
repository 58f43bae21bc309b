"""The ASGI application. Import it only after `django.setup()`."""

import gc
from importlib import import_module
from typing import Any

from django.conf import settings

from support_agent.server.events import EVENT_STREAM_PATH, stream_events
from support_agent.server.handler import PooledHandler
from support_agent.server.probes import PROBE_PATHS, ProbeHandler

default_handler = PooledHandler()
routes: dict[str, Any] = {EVENT_STREAM_PATH: stream_events} | dict.fromkeys(PROBE_PATHS, ProbeHandler())

# Each full garbage collection would otherwise traverse all the loaded code, and stall a request for about 100 ms.
import_module(settings.ROOT_URLCONF)
gc.freeze()


async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
    if scope["type"] == "http":
        await routes.get(scope["path"], default_handler)(scope, receive, send)
