import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.conf import settings
from django.db import connections


class QuietServer(ThreadingHTTPServer):
    request_queue_size = 1024

    def handle_error(self, request, client_address):
        """A client that was killed while it waited is no error here."""


class JsonServer:
    """A loopback server. Subclasses define `handle_request(path, headers, body)`; None drops the connection."""

    def __init__(self, port=0):
        handle_request = self.handle_request

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True
            wbufsize = -1

            def do_POST(self):
                response = handle_request(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
                if settings.configured:
                    connections.close_all()  # a test's callback may have opened one in this thread
                if response is None:
                    self.close_connection = True
                    return
                status, payload, *headers = response
                body = json.dumps(payload).encode()
                self.send_response(status)
                for name, value in [("Content-Type", "application/json"), ("Content-Length", len(body)), *headers]:
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *args):
                pass

        self.server = QuietServer(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.server.shutdown()
        self.server.server_close()
