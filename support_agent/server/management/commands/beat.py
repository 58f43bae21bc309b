from typing import Any

from support_agent.server.management.process import ProcessCommand


class Command(ProcessCommand):
    help = "Runs Celery's beat, which starts the sweeps that find due and abandoned work. One is enough."

    def build_module_arguments(self, options: dict[str, Any]) -> list[str]:
        return ["celery", "--quiet", "--app=support_agent", "beat", "--max-interval=1"]
