import os
import sys
import threading

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "support_agent.demo.settings"


def exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # blocks until the server exits and its end of the pipe closes
    os._exit(1)


threading.Thread(target=exit_with_parent, daemon=True).start()
django.setup()

from support_agent.demo.history.generation import generate_history  # noqa: E402 (it imports models)

generate_history(simulator_url=sys.argv[1])
