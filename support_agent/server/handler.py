"""An ASGI handler that runs Django's views on a fixed-size thread pool.

Django's own ASGI handler starts a thread for each request and reads a body of any size. This one buffers the body on
the event loop, so a slow or oversized body occupies no thread, and a request switches to a thread only once.
"""

import asyncio
import re
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from django.conf import settings
from django.core import signals
from django.core.handlers.asgi import ASGIRequest
from django.core.handlers.base import BaseHandler
from django.core.handlers.exception import convert_exception_to_response
from django.db import close_old_connections
from django.http import HttpResponse, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.utils.module_loading import import_string

# A client does not read the error response while it is still sending, so this much of a rejected body is drained.
MAX_DISCARDED_BYTES = 32 * 1024 * 1024
# A larger body is spooled to disk, and rejected if the process's buffered bodies would exceed MAX_IN_FLIGHT_BYTES.
MAX_IN_MEMORY_BODY_BYTES = 64 * 1024
MAX_IN_FLIGHT_BYTES = 512 * 1024 * 1024
OVERLOADED_MESSAGE = "Too many large requests are arriving at once. Try again in a minute."
ACCESS_DENIED_STATUSES = {302, 401, 403}
API_PATH_PATTERN = re.compile(r"/api/v1/(?!docs)|/chat/conversations/[^/]+/(thread|read)$")


class ApiHandler(BaseHandler):
    """Skips the session, CSRF and page-header middleware, which would be a quarter of a token request's cost."""

    def __init__(self) -> None:
        empty_hooks: list[Any] = []
        self._view_middleware = self._template_response_middleware = self._exception_middleware = empty_hooks
        chain = convert_exception_to_response(self._get_response)  # type: ignore[attr-defined]
        for middleware_path in reversed(settings.API_MIDDLEWARE):
            chain = convert_exception_to_response(import_string(middleware_path)(chain))
        self._middleware_chain = chain


class PooledHandler(BaseHandler):
    def __init__(self) -> None:
        self.load_middleware()
        self.api_handler = ApiHandler()
        self.executor = ThreadPoolExecutor(settings.WEB_THREADS, "web")
        self.in_flight_bytes = 0

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        content_length = dict(scope["headers"]).get(b"content-length", b"")
        if content_length.isdigit() and int(content_length) > get_max_body_bytes(scope) + MAX_DISCARDED_BYTES:
            return await self.send_response(build_too_large_response(scope), send)
        error_response = None
        buffered_bytes = discarded_bytes = 0
        has_more_body = True
        try:
            with SpooledTemporaryFile(MAX_IN_MEMORY_BODY_BYTES) as body:
                while has_more_body and discarded_bytes <= MAX_DISCARDED_BYTES:
                    if (message := await receive())["type"] == "http.disconnect":
                        return None
                    chunk = message.get("body", b"")
                    has_more_body = message.get("more_body", False)
                    if error_response := error_response or await self.check_chunk(scope, buffered_bytes, len(chunk)):
                        discarded_bytes += len(chunk)
                    else:
                        buffered_bytes += body.write(chunk)
                        self.in_flight_bytes += len(chunk)
                body.seek(0)
                response = error_response or await self.run_in_thread(self.handle_request, scope, body)
        finally:
            self.in_flight_bytes -= buffered_bytes
        return await self.send_response(response, send)

    async def check_chunk(
        self, scope: dict[str, Any], buffered_bytes: int, chunk_bytes: int
    ) -> HttpResponseBase | None:
        """Returns an error response if a body of `buffered_bytes` may not grow by `chunk_bytes`."""
        total_bytes = buffered_bytes + chunk_bytes
        if total_bytes > get_max_body_bytes(scope):
            return build_too_large_response(scope)
        if total_bytes > MAX_IN_MEMORY_BODY_BYTES and self.in_flight_bytes + chunk_bytes > MAX_IN_FLIGHT_BYTES:
            return JsonResponse({"detail": OVERLOADED_MESSAGE}, status=503, headers={"Retry-After": "60"})
        if buffered_bytes <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE < total_bytes:
            # Buffer the rest of an upload only if its view authorizes a HEAD request from the same client.
            head_scope = scope | {"method": "HEAD"}
            response: HttpResponseBase = await self.run_in_thread(self.handle_request, head_scope, BytesIO())
            return response if response.status_code in ACCESS_DENIED_STATUSES else None
        return None

    def handle_request(self, scope: dict[str, Any], body: IO[bytes]) -> HttpResponseBase:
        signals.request_started.send(type(self), scope=scope)
        try:
            handler = self.api_handler if API_PATH_PATTERN.match(scope["path"]) else self
            response = handler.get_response(ASGIRequest(scope, body))
        except UnicodeDecodeError:
            return JsonResponse({"detail": "The address is not valid UTF-8."}, status=400)
        if response.streaming:
            close_old_connections()
        else:
            response.close()
        return response

    async def send_response(self, response: HttpResponseBase, send: Any) -> None:
        cookies = [("Set-Cookie", cookie.OutputString()) for cookie in response.cookies.values()]
        headers = [(name.encode(), value.encode("latin-1")) for name, value in [*response.items(), *cookies]]
        await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        if isinstance(response, StreamingHttpResponse):
            try:
                chunks = iter(response)
                while (chunk := await self.run_in_thread(read_next_chunk, chunks)) is not None:
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            finally:
                await self.run_in_thread(response.close)
        content = response.content if isinstance(response, HttpResponse) else b""
        await send({"type": "http.response.body", "body": content})

    def run_in_thread(self, function: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:
        return asyncio.get_running_loop().run_in_executor(self.executor, function, *args)


def get_max_body_bytes(scope: dict[str, Any]) -> int:
    limits = (limit for pattern, limit in settings.UPLOAD_LIMITS.items() if re.fullmatch(pattern, scope["path"]))
    return int(next(limits, settings.DATA_UPLOAD_MAX_MEMORY_SIZE))


def build_too_large_response(scope: dict[str, Any]) -> JsonResponse:
    return JsonResponse({"detail": f"The body is larger than {get_max_body_bytes(scope)} bytes."}, status=413)


def read_next_chunk(chunks: Iterator[bytes]) -> bytes | None:
    """Each call may run on a different thread, so `chunks` must hold no cursor or transaction across a yield."""
    try:
        return next(chunks, None)
    finally:
        close_old_connections()
