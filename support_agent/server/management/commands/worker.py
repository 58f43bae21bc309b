from typing import Any

from django.core.management import CommandParser

from support_agent.celery import ACTIONS_QUEUE, TURNS_QUEUE
from support_agent.server.management.process import ProcessCommand


class Command(ProcessCommand):
    help = "Runs one Celery worker. Each queue needs at least one, so that a slow model never delays a refund."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("queue", choices=[TURNS_QUEUE, ACTIONS_QUEUE])

    def build_module_arguments(self, options: dict[str, Any]) -> list[str]:
        queue_flags = [f"--queues={options['queue']}", f"--hostname={options['queue']}@%h"]
        standalone_flags = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        return ["celery", "--quiet", "--app=support_agent", "worker", *queue_flags, *standalone_flags]
