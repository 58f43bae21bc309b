import json
from contextlib import closing

import pytest

from support_agent.notifications.tasks import send_mail, send_to_slack, sweep_expiring_actions, sweep_journal
from tests.support.http import JsonServer


class FakeSlack(JsonServer):
    """A fake incoming webhook. It returns `responses` in order, then accepts messages within Slack's limits."""

    def __init__(self):
        super().__init__()
        self.responses = []
        self.messages = []
        self.request_count = 0

    def handle_request(self, path, headers, body):
        self.request_count += 1
        if self.responses:
            return self.responses.pop(0)
        message = json.loads(body)
        if len(message["blocks"]) > 50 or any(len(str(block)) > 3000 for block in message["blocks"]):
            return 400, "invalid_blocks"
        self.messages.append(message)
        return 200, "ok"


@pytest.fixture
def slack(settings):
    with closing(FakeSlack()) as server:
        settings.SLACK_WEBHOOK_URL = f"{server.url}/services/secret"
        yield server


@pytest.fixture
def sent_emails(settings, mailoutbox):
    settings.IS_MAIL_CONFIGURED = True
    return mailoutbox


@pytest.fixture(autouse=True)
def public_url(settings):
    settings.PUBLIC_URL = "https://help.example.org"


@pytest.fixture
def run_sweep(harness):
    """A function that runs the collection and delivery tasks, with the clock advanced by its `timedelta` arguments."""

    def run_tasks(**offset):
        with harness.travel_forward(**offset):
            for task in (sweep_journal, sweep_expiring_actions, send_mail, send_to_slack):
                task()

    return run_tasks
