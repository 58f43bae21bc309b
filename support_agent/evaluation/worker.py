"""The worker process. It reads one JSON `Case` per line from stdin, and writes one JSON `Trial` per line to stdout."""

import os
import sqlite3
import sys
from typing import Any

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "support_agent.evaluation.settings"
result_stream = sys.stdout
sys.stdout = sys.stderr  # so that an extension that prints cannot corrupt the results
django.setup()

from django.conf import settings  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection  # noqa: E402

from payments_sim import Simulator  # noqa: E402
from support_agent.demo.fakes import use_fake_shop, use_offline_model, use_simulator  # noqa: E402
from support_agent.evaluation.scenario import Case  # noqa: E402
from support_agent.evaluation.trial_runner import TrialRunner  # noqa: E402


def main() -> None:
    shop_changes: list[dict[str, Any]] = []
    provider = use_simulator(Simulator().start().url)
    use_fake_shop(shop_changes.append)
    if settings.MODEL == settings.OFFLINE_MODEL:
        use_offline_model()
    call_command("migrate", verbosity=0, skip_checks=True)
    empty_snapshot = sqlite3.connect(":memory:")
    connection.ensure_connection()
    connection.connection.backup(empty_snapshot)
    for line in sys.stdin:
        shop_changes.clear()
        connection.ensure_connection()
        empty_snapshot.backup(connection.connection)  # restores the database
        trial = TrialRunner(Case.model_validate_json(line), provider, shop_changes).run()
        print(trial.model_dump_json(), file=result_stream, flush=True)


if __name__ == "__main__":
    main()
