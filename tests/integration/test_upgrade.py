"""A database written by the released commit opens, finishes its work and verifies under the current code.

The fixture is a dump with the released schema, so `migrate` applies every later migration to it. The product runs as
a subprocess with its real sweeps and workers. `TEST_DATABASE_URL` selects PostgreSQL. `format_1/generate.py` describes
each case.
"""

import gzip
import hashlib
import json
import re
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest
import requests
import time_machine
from django.apps import apps

from approvals.journal.seals import seal_chains
from payments_sim import Control, Simulator
from tests.support.model import ScriptedModel
from tests.support.processes import ROOT, ProductServer, wait_until
from tests.support.shop_endpoint import FakeShopEndpoint
from tests.support.subsets import find_missing

FIXTURE_DIRECTORY = Path(__file__).with_name("format_1")
WAITING_CASES = [
    "awaiting_customer",
    "awaiting_approval",
    "second_approval",
    "store_credit",
    "cancellation",
    "address_change",
    "exchange",
    "new_return",
]
# For each case: the action's final state, the amounts that the provider refunded, and the refund requests it received.
EXPECTED_OUTCOMES = {
    "awaiting_customer": ("succeeded", [30_00], 1),
    "awaiting_approval": ("succeeded", [450_00], 1),
    "second_approval": ("succeeded", [1500_00], 1),
    "store_credit": ("succeeded", [], 0),
    "cancellation": ("succeeded", [79_00], 1),
    "address_change": ("succeeded", [], 0),
    "exchange": ("succeeded", [5_00], 1),
    "new_return": ("succeeded", [], 0),
    "open_return": ("succeeded", [20_00], 1),
    "approved": ("succeeded", [30_00], 1),
    "executing_unsent": ("succeeded", [30_00], 1),
    "executing_sent": ("succeeded", [30_00], 1),
    "unknown_paid": ("succeeded", [30_00], 1),
    "unknown_unpaid": ("succeeded", [30_00], 2),
    "pending": ("succeeded", [30_00], 1),
    "succeeded": ("succeeded", [30_00], 1),
    "failed": ("failed", [], 1),
    "rejected": ("rejected", [], 0),
    "withdrawn": ("withdrawn", [], 0),
    "expired": ("expired", [], 0),
    "stale": ("stale", [60_00], 0),  # refunded at the provider before the worker ran
}


def read_fixture(name):
    return gzip.decompress((FIXTURE_DIRECTORY / name).read_bytes()).decode()


def load_sqlite_dump(path, dump):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(dump)


class Installation:
    """The released data and data directory, migrated, with fake external services and a client for each role."""

    def __init__(self, stack, home, services, clock_shift):
        self.home, self.database_url = home, services.get("DATABASE_URL")
        vendor = "postgresql" if self.database_url else "sqlite"
        self.manifest = json.loads(read_fixture(f"{vendor}.json.gz"))
        self.cases, self.tokens = self.manifest["cases"], self.manifest["tokens"]
        self.created_at = datetime.fromisoformat(self.manifest["created_at"])
        self.restore_data(read_fixture(f"{vendor}.sql.gz"))

        # The fake services run in this process and compare timestamps, so both processes use the same clock.
        start_time = self.created_at + clock_shift
        clock_offset = start_time.timestamp() - time.time()
        stack.enter_context(time_machine.travel(start_time))
        simulator = stack.enter_context(Simulator(home / "simulator.sqlite3"))
        self.provider = Control(simulator.url)
        self.model = stack.enter_context(closing(ScriptedModel()))
        self.endpoint = stack.enter_context(closing(FakeShopEndpoint()))
        self.product = ProductServer(
            home,
            TEST_CLOCK_OFFSET_SECONDS=str(clock_offset),
            ANTHROPIC_API_KEY="sk-ant-tests",
            ANTHROPIC_BASE_URL=self.model.url,
            STRIPE_API_KEY="sk_test_tests",
            STRIPE_API_BASE=simulator.url,
            SHOP_ENDPOINT_URL=self.endpoint.url,
            SHOP_ENDPOINT_SECRET=self.endpoint.SECRET,
            EMAIL_URL=f"filemail:///{home}/mail",
            **services,
        )
        self.run_command("migrate")

    def restore_data(self, dump):
        if self.database_url:
            with psycopg.connect(self.database_url) as connection:
                connection.execute(dump)
            url = urlsplit(self.database_url)
            database_id = f"{url.hostname}{url.path}"
        else:
            load_sqlite_dump(self.home / "db.sqlite3", dump)
            database_id = "/db.sqlite3"
        load_sqlite_dump(self.home / "simulator.sqlite3", self.manifest["simulator_sql"])
        (self.home / "secret_key").write_text(self.manifest["secret_key"])
        self.receipt_path = self.home / f"last-seal-{hashlib.sha256(database_id.encode()).hexdigest()[:8]}"
        self.receipt_path.write_text(self.manifest["seal_receipt"])

    def run_command(self, *arguments):
        process = self.product.run_command(*arguments)
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    def fetch_rows(self, statement):
        url = self.database_url
        with closing(psycopg.connect(url) if url else sqlite3.connect(self.home / "db.sqlite3")) as connection:
            return connection.execute(statement).fetchall()

    def call_api(self, token, path, body=None):
        response = self.product.call_api(token, path, body)
        assert response.ok, (path, response.text)
        return response.json()

    def request_page(self, path, form=None, **options):
        """Sends a GET, or a POST of `form`, with the admin's released session and CSRF cookies."""
        cookies = self.manifest["admin_cookies"]
        response = requests.request(
            "POST" if form else "GET",
            self.product.url + path,
            data=form and form | {"csrfmiddlewaretoken": cookies["csrftoken"]},
            cookies=cookies,
            allow_redirects=False,
            timeout=30,
            **options,
        )
        assert response.status_code == (302 if form else 200), path
        return response

    def get_action(self, name):
        return self.call_api(self.tokens["auditor"], f"/actions/{self.cases[name]['action']['id']}")

    def get_order(self, number):
        return self.call_api(self.tokens["shop"], f"/orders/{number}")

    def get_conversation(self, name):
        case = self.cases[name]
        return self.call_api(case["customer_token"], f"/conversations/{case['conversation']['id']}")

    def get_charge_id(self, name):
        return self.cases[name]["order"]["payments"][0]["reference"]

    def get_outcome(self, name):
        charge_id = self.get_charge_id(name)
        amounts = [refund["amount"] for refund in self.provider.refunds(charge_id) if refund["status"] != "failed"]
        return self.get_action(name)["state"], amounts, self.provider.requests(charge_id)

    def read_mail(self):
        return "".join(path.read_text() for path in self.home.glob("mail/*"))


@pytest.fixture
def upgrade(tmp_path, service_env):
    """Returns a function that migrates the fixture, with the clock at its creation time plus a `timedelta`."""
    with ExitStack() as stack:
        yield lambda clock_shift: Installation(stack, tmp_path, service_env, clock_shift)


def test_released_data_opens_unchanged(upgrade):
    # With the clock before every `due_at`, no worker changes a state while the test reads it.
    installation = upgrade(timedelta(minutes=-30))
    manifest, cases = installation.manifest, installation.cases
    assert len({case["action"]["state"] for case in cases.values() if case["action"]}) == 12

    with installation.product:
        for name, case in cases.items():
            current = {
                "order": installation.get_order(case["order"]["number"]),
                "conversation": installation.get_conversation(name),
                "action": case["action"] and installation.get_action(name),
            }
            del case["conversation"]["live_url"]  # signed with the time of the request
            assert find_missing({key: case[key] for key in current}, current, name) == []
            conversation_id = case["conversation"]["id"]
            assert f"{name}@example.org" in installation.request_page(f"/dashboard/chats/{conversation_id}/").text
            assert f"{name}@example.org" in installation.request_page(f"/audit/conversations/{conversation_id}/").text
            headers = {"Authorization": f"Bearer {case['customer_token']}"}
            thread = installation.request_page(f"/chat/conversations/{conversation_id}/thread", headers=headers)
            if action := case["action"]:
                assert action["digest"] in thread.json()["html"]
                assert action["digest"] in installation.request_page(f"/dashboard/requests/{action['id']}/").text

        for path, expected_text in {
            "/dashboard/?tab=waiting": "AWAITING_APPROVAL",
            "/dashboard/?tab=attention": "PENDING_MANUAL",
            "/dashboard/?tab=running": "EXECUTING_SENT",
            "/dashboard/?tab=done": "REJECTED",
            "/dashboard/overview/": "$30.00",
            "/dashboard/policy/": "1 Depot Way",
            "/dashboard/policy/versions/": "Upgrade Shop",
            "/dashboard/import/": "orders.csv",
            "/audit/": "due_turn@example.org",
            "/audit/money/": "SUCCEEDED",
            "/audit/integrity/": manifest["public_key"],
            "/admin/staff/user/": "storefront",
            "/admin/staff/apitoken/": installation.tokens["shop"][:9],
        }.items():
            assert expected_text in installation.request_page(path).text, path

        next_path = manifest["journal_next_url"].removeprefix("/api/v1")
        assert installation.call_api(installation.tokens["auditor"], next_path)["results"]
        installation.request_page(manifest["live_url"], stream=True).close()

    # Permissions and the admin's history refer to a model by its content type, which only `RenameModel` updates.
    model_keys = {(model._meta.app_label, model._meta.model_name) for model in apps.get_models()}
    assert set(installation.fetch_rows("SELECT app_label, model FROM django_content_type")) == model_keys


def test_released_work_finishes_once_and_the_journal_verifies(upgrade):
    installation = upgrade(timedelta(minutes=2))
    receipt = installation.manifest["seal_receipt"]
    assert installation.manifest["public_key"] in installation.run_command("verify_log", "--receipt", receipt)
    [pending_refund] = installation.provider.refunds(installation.get_charge_id("pending"))
    installation.provider.settle(pending_refund["id"])

    with installation.product:
        submit_decisions(installation)
        assert_conversations_continue(installation)
        assert_due_jobs_run(installation)
        assert_actions_finish_once(installation)
        assert_sealing_continues(installation)
    assert installation.model.request_errors == []


def submit_decisions(installation):
    tokens = installation.tokens
    for name in WAITING_CASES:
        case = installation.cases[name]
        action = case["action"]
        path, body = f"/actions/{action['id']}", {"digest": action["digest"]}
        if action["state"] == "awaiting_customer":
            action = installation.call_api(case["customer_token"], f"{path}/confirm", body)
        if action["state"] == "awaiting_approval":
            installation.call_api(tokens["supervisor"], f"{path}/approve", body)

    path = f"/returns/{installation.cases['open_return']['action']['id']}/receive"
    assert len({installation.call_api(tokens["shop"], path, {})["id"] for _ in range(2)}) == 1

    path = f"/dashboard/requests/{installation.cases['pending_manual']['action']['id']}/"
    form_name = re.search(r'name="move" value="(done[^"]*)"', installation.request_page(path).text)[1]
    installation.request_page(path, {"move": form_name, "reference": "transfer-2"})


def assert_conversations_continue(installation):
    def get_replies(name):
        messages = installation.get_conversation(name)["messages"]
        return [message["text"] for message in messages if message["role"] == "assistant"]

    assert len(wait_until(lambda: get_replies("due_turn"))) == 1

    case = installation.cases["open_conversation"]
    installation.model.script.append("You are welcome.")
    message = {"text": "Thank you.", "client_id": "after-upgrade"}
    installation.call_api(case["customer_token"], f"/conversations/{case['conversation']['id']}/messages", message)
    wait_until(lambda: len(get_replies("open_conversation")) > 1)
    assert get_replies("open_conversation") == ["Your order was delivered.", "You are welcome."]

    released, current = installation.manifest["last_model_request"], installation.model.requests[-1]
    assert (current["system"], current["tools"]) == (released["system"], released["tools"])
    assert current["messages"][:-2] == released["messages"]


def assert_due_jobs_run(installation):
    wait_until(lambda: installation.get_order("DUE_PAYMENT")["payments"][0]["refunded_cents"] == 5_00)
    wait_until(lambda: installation.product.call_api(installation.tokens["shop"], "/orders/UPLOADED").ok)
    wait_until(lambda: "The log is intact." in installation.request_page("/audit/integrity/").text)
    wait_until(lambda: "To: due_code@example.org" in installation.read_mail())
    wait_until(lambda: "To: sam@example.org" in installation.read_mail())


def assert_actions_finish_once(installation):
    open_states = "'awaiting_customer', 'awaiting_approval', 'approved', 'executing', 'pending', 'unknown'"
    statement = f"SELECT subject, state FROM approvals_action WHERE state IN ({open_states})"
    wait_until(lambda: not installation.fetch_rows(statement))

    assert {name: installation.get_outcome(name) for name in EXPECTED_OUTCOMES} == EXPECTED_OUTCOMES
    for name, (_, amounts, _) in EXPECTED_OUTCOMES.items():
        assert installation.get_order(name.upper())["payments"][0]["refunded_cents"] == sum(amounts), name
    assert installation.get_action("pending_manual")["state"] == "succeeded"
    shop_calls = sorted(call["order_id"] for call in installation.endpoint.calls)
    assert shop_calls == ["ADDRESS_CHANGE", "CANCELLATION", "EXCHANGE", "NEW_RETURN", "STORE_CREDIT"]
    assert installation.get_order("ADDRESS_CHANGE")["shipping_address"]["line1"] == "9 Elm Street"


def assert_sealing_continues(installation):
    manifest = installation.manifest
    # Beat seals once a minute, so the test calls the function instead of waiting.
    installation.run_command(
        "shell", "--command", f"from {seal_chains.__module__} import {seal_chains.__name__}; {seal_chains.__name__}()"
    )
    new_receipt = installation.receipt_path.read_text()
    assert int(new_receipt.partition(":")[0]) > int(manifest["seal_receipt"].partition(":")[0])

    receipts = ["--receipt", manifest["seal_receipt"], "--receipt", new_receipt]
    assert manifest["public_key"] in installation.run_command("verify_log", *receipts)
    export_path = installation.home / "journal.jsonl"
    export_path.write_bytes(installation.request_page("/audit/journal.jsonl").content)
    command = [sys.executable, "-m", "approvals.journal.verify_export", export_path]
    process = subprocess.run(
        [*command, "--public-key", manifest["public_key"], *receipts], cwd=ROOT, env={}, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stdout + process.stderr
