"""Replays the order writes of tau2-bench retail: `python -m benchmarks.tau2 DIRECTORY`.

The directory holds `db.json` and `tasks.json` from tau2-bench (Sierra Research, MIT licence). A scripted model makes
each task's reference calls, so this tests tools, rules and approvals. The benchmark's own score needs a real model.
"""

import json
import os
import sys
from collections import Counter
from contextlib import closing
from importlib import import_module
from pathlib import Path

import django
from django.conf import settings
from django.core.management import call_command
from django.test.utils import setup_test_environment
from rich.progress import track

from payments_sim import Control, Simulator
from tests.support.model import ScriptedModel
from tests.support.shop_endpoint import FakeShopEndpoint


def main(data_directory):
    data, tasks = (json.loads((Path(data_directory) / name).read_text("utf-8")) for name in ("db.json", "tasks.json"))
    os.environ |= {"DJANGO_SETTINGS_MODULE": "tests.settings", "TEST_DATABASE_URL": ""}
    django.setup()
    setup_test_environment()
    call_command("migrate", verbosity=0)
    replay = import_module("benchmarks.tau2.replay")  # imports Django models

    passed_counts, failures = Counter(), []
    with closing(ScriptedModel()) as model, Simulator() as simulator, closing(FakeShopEndpoint()) as endpoint:
        settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL = "sk-ant-scripted", model.url
        settings.STRIPE_API_KEY, settings.STRIPE_API_BASE = "sk_test_simulated", simulator.url
        settings.SHOP_ENDPOINT_URL, settings.SHOP_ENDPOINT_SECRET = endpoint.url, endpoint.SECRET
        for task in track(tasks, "Replaying"):
            for name, problem in replay.replay_task(task, data, model, Control(simulator.url), endpoint):
                if problem:
                    failures.append(f"task {task['id']}, {name}: {problem}")
                else:
                    passed_counts[name] += 1
    print(*failures, *(f"{count:4} {name}" for name, count in sorted(passed_counts.items())), sep="\n")
    passed_count = passed_counts.total()
    print(
        f"{passed_count} of {passed_count + len(failures)} order writes ended with the right money, lines and address."
    )
    return bool(failures or not passed_counts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
