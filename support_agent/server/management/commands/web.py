from typing import Any

from django.core.management import CommandParser

from support_agent.server.management.process import ProcessCommand


class Command(ProcessCommand):
    help = "Runs the web server alone. Workers and beat run beside it."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="Only the TLS proxy should be able to reach it.")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--processes", type=int, default=1)

    def build_module_arguments(self, options: dict[str, Any]) -> list[str]:
        server_flags = [f"--host={options['host']}", f"--port={options['port']}", f"--workers={options['processes']}"]
        # An event stream never closes its connection, so shutdown needs a kill timeout.
        connection_flags = ["--backpressure=16384", "--workers-kill-timeout=5", "--no-ws"]
        return ["granian", "--interface=asginl", *server_flags, *connection_flags, "support_agent.asgi:application"]
