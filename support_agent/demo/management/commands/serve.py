import fcntl
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from support_agent.demo.services import LOCK_FILE_NAME, delete_demo_data, start_demo
from support_agent.server.management.commands import serve


class Command(serve.Command):
    help = "Runs the product on a sample shop, with simulated payments, until stopped."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--fresh", action="store_true", help="Delete the demo's data first.")

    def handle(self, *args: Any, **options: Any) -> None:
        with (settings.DATA_DIRECTORY / LOCK_FILE_NAME).open("w") as lock_file:
            try:
                fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise CommandError("The demo is already running. Stop that one first.") from error
            if options["fresh"]:
                delete_demo_data()
            serve.server_starting.connect(on_server_starting)
            super().handle(*args, **options)


def on_server_starting(url: str, **_: Any) -> None:
    start_demo(url)
