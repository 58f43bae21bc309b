"""Services enqueue tasks by name, and a worker drops a message with an unknown name, so no import checks these."""

import re

from support_agent.celery import app
from tests.support.processes import ROOT

TASK_NAME = re.compile(r'"((?:approvals|support_agent)[\w.]*\.tasks\.\w+)"')


def test_every_task_name_in_the_source_is_registered(db):
    paths = [*ROOT.glob("approvals/**/*.py"), *ROOT.glob("support_agent/**/*.py")]
    task_names = {name for path in paths for name in TASK_NAME.findall(path.read_text())}
    app.loader.import_default_modules()  # runs the system checks, which query the database

    assert "approvals.tasks.advance_action" in task_names
    assert task_names - app.tasks.keys() == set()
