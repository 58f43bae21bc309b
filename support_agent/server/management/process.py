import os
import sys
from typing import Any

from django.core.management import BaseCommand

from support_agent.server.startup import run_startup_checks_or_exit


class ProcessCommand(BaseCommand):
    """Runs the start-up checks, then execs a module, which receives signals and sets the exit status directly."""

    requires_system_checks: list[str] = []

    def build_module_arguments(self, options: dict[str, Any]) -> list[str]:
        """Returns the arguments for `python -m`: a module name, then that module's arguments."""
        raise NotImplementedError

    def handle(self, *args: Any, **options: Any) -> None:
        run_startup_checks_or_exit()
        os.execv(sys.executable, [sys.executable, "-m", *self.build_module_arguments(options)])
