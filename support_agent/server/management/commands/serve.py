import asyncio
import os
import signal
import socket
import threading
from typing import Any

from celery.beat import Service
from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from django.db import close_old_connections
from django.dispatch import Signal
from granian.constants import Interfaces
from granian.server.embed.asyncio import Server

from support_agent.celery import ACTIONS_QUEUE, TURNS_QUEUE, app, create_app
from support_agent.server.application import application
from support_agent.server.startup import require_database, require_settings

HOST = "127.0.0.1"
MAX_CONNECTIONS = 16_384

# Sent with `url` once the database is migrated and before anything is served.
server_starting = Signal()


class Command(BaseCommand):
    help = "Migrates, then runs the web server, the workers and the sweep until stopped. Add --demo for a sample shop."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, *args: Any, port: int, **options: Any) -> None:
        require_settings()
        try:
            socket.create_server((HOST, port)).close()
        except (OSError, OverflowError) as error:
            raise CommandError(f"Port {port} cannot be used ({error}). Choose another with --port.") from error
        require_database(migrate=True)
        server_starting.send(Command, url=f"http://{HOST}:{port}")
        close_old_connections()
        asyncio.run(self.run_server(port))

    async def run_server(self, port: int) -> None:
        server = Server(
            application,
            address=HOST,
            port=port,
            interface=Interfaces.ASGINL,
            websockets=False,
            backpressure=MAX_CONNECTIONS,
            backlog=1024,
            log_enabled=False,
        )
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, signal.SIG_DFL)  # every job is crash-safe, so no graceful shutdown is needed
        # A Celery worker calls `django.setup()`, which reapplies LOGGING and so undoes `log_enabled=False`. Starting
        # the workers from this hook keeps granian's unconditional "experimental" warning out of the log.
        server.on_startup(lambda: self.on_server_startup(port))
        await server.serve()

    def on_server_startup(self, port: int) -> None:
        threading.Thread(target=run_embedded_workers, name="beat", daemon=True).start()
        self.stdout.write(f"support-agent is running at http://{HOST}:{port}/ (Ctrl+C stops it)")
        self.stdout.flush()


def run_embedded_workers() -> None:
    """Starts one Celery worker thread for each queue, then runs beat on the calling thread."""
    os.environ["CELERY_SKIP_CHECKS"] = "1"  # each worker would run Django's checks again
    for queue, thread_count in ((TURNS_QUEUE, settings.TURN_THREADS), (ACTIONS_QUEUE, settings.ACTION_THREADS)):
        # Celery stores the selected queues on the app and its event loop in a global, so workers can share neither.
        worker = create_app().WorkController(
            use_eventloop=False,
            hostname=f"{queue}@{socket.gethostname()}",
            queues=[queue],
            concurrency=thread_count,
            without_heartbeat=True,
            without_mingle=True,
            without_gossip=True,
        )
        threading.Thread(target=worker.start, name=queue, daemon=True).start()
    Service(app, max_interval=1, scheduler_cls=app.conf.beat_scheduler).start()
