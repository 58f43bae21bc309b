"""Loopback fakes of the payment provider, the shop endpoint and the model."""

import json
import secrets
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from django.conf import settings

from payments_sim import Control
from support_agent.demo.offline.responses import build_offline_response

type Json = dict[str, Any]


def start_json_server(handle_request: Callable[[Json], tuple[int, Json]]) -> str:
    """Serves JSON POST requests on a free loopback port until the process exits, and returns the URL."""

    class Handler(BaseHTTPRequestHandler):
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            status, payload = handle_request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            body = json.dumps(payload).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            """Disables the access log, because the journal already records every call."""

    class Server(ThreadingHTTPServer):
        request_queue_size = 128  # all turn threads may connect concurrently

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, name="fake-server", daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def use_simulator(url: str) -> Control:
    settings.STRIPE_API_KEY = "sk_test_simulator"
    settings.STRIPE_API_BASE = url
    return Control(url)


def use_fake_shop(on_change: Callable[[Json], object] = lambda change: None) -> None:
    """Starts a stateless shop endpoint that accepts every change and passes it to `on_change`."""

    def accept_change(change: Json) -> tuple[int, Json]:
        on_change(change)
        return 200, {}

    settings.SHOP_ENDPOINT_URL = start_json_server(accept_change)
    settings.SHOP_ENDPOINT_SECRET = f"whsec_{secrets.token_hex(24)}"


def use_offline_model() -> None:
    settings.ANTHROPIC_BASE_URL = start_json_server(lambda request: (200, build_offline_response(request)))
    settings.ANTHROPIC_API_KEY = "offline"
    settings.MODEL = settings.OFFLINE_MODEL
    settings.MODEL_PRICES = [0, 0]
