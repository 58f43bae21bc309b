"""The HTTP server and the threads that run it."""

import json
import socket
from contextlib import ExitStack, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from threading import Thread
from typing import Any, Self

from payments_sim.ledger import settle_due_refunds
from payments_sim.params import parse_integer
from payments_sim.protocol import API_VERSION, ApiError, Response, generate_id
from payments_sim.routes import Router
from payments_sim.store import StoppedError, Store
from payments_sim.webhooks import deliver_next_event

HOST = "127.0.0.1"
MAX_BODY_BYTES = 1024 * 1024
POLL_INTERVAL_SECONDS = 0.05


class Simulator:
    """Simulates Stripe on a loopback port. Without `path`, the state is in memory and `stop()` discards it."""

    def __init__(self, path: Path | None = None, port: int = 0) -> None:
        self._path = path
        self._port = port
        self._exit_stack: ExitStack | None = None

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self._port}"

    def start(self) -> Self:
        if self._exit_stack:
            return self
        with ExitStack() as exit_stack:
            store = Store(self._path)
            exit_stack.callback(store.close)
            server = exit_stack.enter_context(_Server(self._port, Router(store)))
            self._port = server.server_address[1]
            Thread(target=server.serve_forever, args=[POLL_INTERVAL_SECONDS], name="payments-sim", daemon=True).start()
            Thread(target=_run_background_loop, args=[store], name="payments-sim-events", daemon=True).start()
            exit_stack.callback(server.shutdown)
            self._exit_stack = exit_stack.pop_all()
        return self

    def stop(self) -> None:
        if self._exit_stack:
            self._exit_stack.close()
            self._exit_stack = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()


def _run_background_loop(store: Store) -> None:
    with suppress(StoppedError):
        while True:
            with store.open_transaction():
                settle_due_refunds(store)
            if not deliver_next_event(store):
                store.closed.wait(POLL_INTERVAL_SECONDS)


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self, port: int, router: Router) -> None:
        self.router = router
        self._connections: set[socket.socket] = set()
        super().__init__((HOST, port), _RequestHandler)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def server_close(self) -> None:
        """Also close keep-alive connections, as a process exit would."""
        super().server_close()
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _RequestHandler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Either the client disconnected, or an injected fault drops the connection.
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        try:
            response = self.server.router.dispatch_request(self.command, self.path, self.headers, self._read_body())
        except ApiError as error:
            response = error.response
        self._write_response(response)

    do_POST = do_DELETE = do_GET

    def _read_body(self) -> str:
        try:
            length = parse_integer(self.headers.get("Content-Length", "0"), "Content-Length", maximum=MAX_BODY_BYTES)
        except ApiError:
            self.close_connection = True
            raise
        body = self.rfile.read(length)
        if len(body) < length:
            # The client disconnected mid-request, and the truncated body could parse as a different `amount`.
            raise ConnectionAbortedError
        return body.decode(errors="replace")

    def _write_response(self, response: Response) -> None:
        body = json.dumps(response.body)
        header_lines = [
            f"HTTP/1.1 {response.status} {HTTPStatus(response.status).phrase}",
            "Content-Type: application/json",
            f"Content-Length: {len(body)}",
            f"Request-Id: {generate_id('req')}",
            f"Stripe-Version: {API_VERSION}",
        ]
        if response.is_replay:
            header_lines.append("Idempotent-Replayed: true")
        self.wfile.write("\r\n".join([*header_lines, "", body]).encode())
