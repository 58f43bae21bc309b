"""Regenerates the fixtures in this directory by running the code of the released commit.

    git worktree add CHECKOUT baa89d7
    python3.15 -m venv CHECKOUT/.venv
    CHECKOUT/.venv/bin/pip install -r CHECKOUT/requirements-dev.txt
    CHECKOUT/.venv/bin/python tests/integration/format_1/generate.py CHECKOUT

It needs PostgreSQL's server programs and `pg_dump`. For each database vendor it writes:

- `VENDOR.sql.gz`: the schema and the rows, including `django_migrations`, the triggers and the sequences.
- `VENDOR.json.gz`: the manifest, with ids, credentials, API responses and the payment simulator's state.

Each run creates the same scenario at `START_TIME`, with new random ids. The credentials open only these fixtures.
Every project import in this file refers to CHECKOUT, so its names must not follow renames in the current code.
"""

import gzip
import json
import os
import re
import sqlite3
import subprocess
import sys
from argparse import ArgumentParser
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from uuid import UUID

import django
import time_machine

RELEASED_COMMIT = "baa89d7"
OUTPUT_DIRECTORY = Path(__file__).resolve().parent
START_TIME = datetime(2027, 1, 4, 12, tzinfo=UTC)
PASSWORD = "upgrade fixture password"
ORDER_FILE = b"""order_number,email,currency,status,placed_at,sku,item_name,quantity,unit_price
UPLOADED,uploaded@example.org,USD,unshipped,2027-01-02,lamp,Lamp,1,79.00
"""


class WorkerKilled(BaseException):
    """Bypasses the worker's exception handlers, which leaves the same rows as SIGKILL."""


class Scenario:
    """Creates one order, customer and conversation for each named case."""

    def __init__(self, world):
        self.world, self.cases = world, {}

    def create_order(self, name, *lines, **fields):
        order = self.world.order(*lines, number=name.upper(), email=f"{name}@example.org", **fields)
        self.cases[name] = {"order": order, "chat": self.world.chat(order), "action": None}
        return order, self.cases[name]["chat"]

    def propose_action(self, name, tool, arguments, *lines, confirm=True, fault=None, **fields):
        from tests.support.model import use

        order, chat = self.create_order(name, *lines, **fields)
        if fault:
            self.world.provider.fault(order["payments"][0]["reference"], fault)
        action = self.cases[name]["action"] = chat.propose(use(tool, order_id=order["number"], **arguments))
        if confirm:
            chat.confirm(action)
        return action

    def propose_refund(self, name, cents=30_00, *, tool="issue_refund", **options):
        from tests.support.world import item

        arguments = {"amount_cents": cents, "currency": "USD", "reason": "damaged", "idempotency_key": name}
        return self.propose_action(name, tool, arguments, item("lamp", 2 * cents), **options)

    def create_finished_actions(self):
        from tests.support.world import item, ok

        world = self.world
        with world.later(hours=-2):
            self.propose_refund("expired", confirm=False)
        self.propose_refund("succeeded")
        self.propose_refund("failed", fault="decline")
        ok(world.sam.sign("reject", self.propose_refund("rejected", 450_00)))
        action = self.propose_refund("withdrawn", confirm=False)
        ok(self.cases["withdrawn"]["chat"].sign("withdraw", action))
        self.propose_refund("stale")
        world.provider.outside_refund(self.cases["stale"]["order"]["payments"][0]["reference"], 60_00)
        self.propose_action(
            "open_return", "return_items", {"items": [{"sku": "mug", "quantity": 2}]}, item("mug", 1000, 3)
        )
        world.work()

    def create_waiting_actions(self):
        from tests.support.world import HOME_ADDRESS, item, ok

        self.propose_refund("awaiting_customer", confirm=False)
        self.propose_refund("awaiting_approval", 450_00)
        ok(self.world.sue.sign("approve", self.propose_refund("second_approval", 1500_00)))
        self.propose_refund("store_credit", tool="issue_store_credit", confirm=False)
        self.propose_action("cancellation", "cancel_order", {"reason": "other"}, status="unshipped")
        address = HOME_ADDRESS | {"line1": "9 Elm Street"}
        self.propose_action("address_change", "change_address", {"address": address}, status="unshipped")
        swaps = [{"sku": "tee-m", "new_sku": "tee-s", "quantity": 1}]
        self.propose_action("exchange", "exchange_items", {"swaps": swaps}, item("tee-m", 2000), status="unshipped")
        self.propose_action("new_return", "return_items", {"items": [{"sku": "lamp", "quantity": 1}]}, confirm=False)

    def create_running_actions(self):
        from support_agent.shop.gateways.stripe import StripeGateway

        from approvals import execution

        def run_worker(action):
            with suppress(WorkerKilled):
                execution.advance(UUID(action["id"]))

        send_refund = StripeGateway.refund

        def send_refund_and_exit(*arguments):
            send_refund(*arguments)
            raise WorkerKilled

        payments = [{"provider": "manual", "reference": "transfer-1", "amount_cents": 60_00}]
        run_worker(self.propose_refund("pending_manual", payments=payments))
        run_worker(self.propose_refund("pending", fault="pending"))
        # The provider pays and drops the idempotency key, so only the refund's tag prevents a second payment.
        run_worker(self.propose_refund("unknown_paid", fault="expired_key"))
        run_worker(self.propose_refund("unknown_unpaid", fault="unreachable"))
        with patch.object(StripeGateway, "refund", side_effect=WorkerKilled):
            run_worker(self.propose_refund("executing_unsent"))
        with patch.object(StripeGateway, "refund", send_refund_and_exit):
            run_worker(self.propose_refund("executing_sent"))
        self.propose_refund("approved")

    def create_conversations(self):
        from tests.support.model import use

        order, chat = self.create_order("open_conversation")
        chat.send("Where is my lamp?", use("get_order", order_id=order["number"]), "Your order was delivered.")
        self.last_model_request = self.world.model.requests[-1]
        self.create_order("due_turn")[1].write("Is anyone there?")

    def create_due_jobs(self, admin_client):
        import stripe
        from django.conf import settings
        from django.core.files.uploadedfile import SimpleUploadedFile
        from django.test import Client
        from support_agent.notices import finding

        charge = self.create_order("due_payment")[0]["payments"][0]["reference"]
        self.world.provider.outside_refund(charge, 5_00)
        refund = {"object": "refund", "charge": charge}
        event = json.dumps({"id": "evt_1", "object": "event", "type": "refund.updated", "data": {"object": refund}})
        signature = stripe.WebhookSignature.generate_signature_header(event, settings.STRIPE_WEBHOOK_SECRET)
        responses = [
            Client().post("/webhooks/stripe", event, "application/json", headers={"Stripe-Signature": signature}),
            Client().post("/chat/codes", {"email": "due_code@example.org"}, "application/json"),
            admin_client.post("/dashboard/import/", {"file": SimpleUploadedFile("orders.csv", ORDER_FILE)}),
            admin_client.post("/audit/integrity/verify/"),
        ]
        assert all(response.status_code < 400 for response in responses), responses
        finding.follow_journal()

    def describe_cases(self):
        from tests.support.world import ok

        return {
            name: {
                "customer_token": case["chat"].token,
                "order": self.world.stored(case["order"]),
                "conversation": case["chat"].view(),
                "action": case["action"] and ok(self.world.auditor.get(f"/actions/{case['action']['id']}")),
            }
            for name, case in self.cases.items()
        }


def build_manifest(world):
    from django.conf import settings
    from django.test import Client
    from django.utils import timezone
    from support_agent.notices import finding
    from support_agent.web.overview import tallies
    from tests.support.world import ok

    from approvals.journal import seals
    from approvals.states import State

    finding.follow_journal()
    world.set_policy(shop_name="Upgrade Shop", return_address="1 Depot Way")
    variants = [
        {"sku": sku, "options": {"size": sku[-1]}, "unit_cents": cents, "currency": "USD", "available": True}
        for sku, cents in (("tee-m", 2000), ("tee-s", 1500))
    ]
    ok(world.shop.post("/products", [{"id": "tee", "name": "T-shirt", "variants": variants}]))
    world.sam = world.hire("sam", "supervisor", email="sam@example.org")
    world.admin.user.set_password(PASSWORD)
    world.admin.user.save()
    admin_client = Client()
    assert admin_client.post("/accounts/login/", {"login": "adam", "password": PASSWORD}).status_code == 302

    scenario = Scenario(world)
    scenario.create_finished_actions()
    seals.seal()
    tallies.catch_up()
    scenario.create_waiting_actions()
    scenario.create_running_actions()
    seals.seal()
    # The entries from here on stay unsealed.
    scenario.create_conversations()
    scenario.create_due_jobs(admin_client)

    cases = scenario.describe_cases()
    assert {case["action"]["state"] for case in cases.values() if case["action"]} == set(State)
    return {
        "created_at": timezone.now().isoformat(),
        "secret_key": settings.SECRET_KEY,
        "public_key": seals.public_key(),
        "seal_receipt": seals.kept_receipts()[0],
        "tokens": {"shop": world.shop.token, "supervisor": world.sam.token, "auditor": world.auditor.token},
        "admin_cookies": {name: cookie.value for name, cookie in admin_client.cookies.items()},
        "live_url": re.search(r'data-live="([^"]+)"', admin_client.get("/dashboard/").text)[1],
        "journal_next_url": ok(world.auditor.get("/journal?limit=1"))["next"].removeprefix("http://testserver"),
        "last_model_request": scenario.last_model_request,
        "cases": cases,
    }


def dump_sqlite(path):
    with closing(sqlite3.connect(path)) as connection:
        return "\n".join(connection.iterdump()) + "\n"


def dump_postgresql(url):
    command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", url]
    dump = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    # These are psql meta-commands, which the server does not parse.
    return re.sub(r"^\\(un)?restrict .*\n", "", dump, flags=re.MULTILINE)


def write_fixture(home, database_url):
    """Runs in a subprocess for each vendor, because Django reads `DATABASE_URL` only once."""
    from tests.support.shop import ShopEndpoint

    from payments_sim import Control, Simulator
    from tests.support.model import ScriptedModel

    with (
        time_machine.travel(START_TIME),
        Simulator(home / "simulator.sqlite3") as simulator,
        closing(ScriptedModel()) as model,
        closing(ShopEndpoint()) as endpoint,
    ):
        os.environ.clear()
        os.environ.update(
            PATH=os.defpath,
            DJANGO_SETTINGS_MODULE="support_agent.settings",
            SUPPORT_AGENT_HOME=str(home),
            DATABASE_URL=database_url,
            ANTHROPIC_API_KEY="sk-ant-tests",
            ANTHROPIC_BASE_URL=model.url,
            STRIPE_API_KEY="sk_test_tests",
            STRIPE_API_BASE=simulator.url,
            STRIPE_WEBHOOK_SECRET="whsec_tests",
            SHOP_ENDPOINT_URL=endpoint.url,
            SHOP_ENDPOINT_SECRET=endpoint.SECRET,
            EMAIL_URL=f"filemail:///{home}/mail",
        )
        django.setup()
        from django.conf import settings
        from django.db import connection
        from tests.support.world import World

        from support_agent import checks

        settings.ALLOWED_HOSTS.append("testserver")
        checks.require_database(migrate=True)
        manifest = build_manifest(World(model, Control(simulator.url), endpoint))
        assert model.refusals == []

    manifest["simulator_sql"] = dump_sqlite(home / "simulator.sqlite3")
    dump = dump_postgresql(database_url) if database_url else dump_sqlite(home / "db.sqlite3")
    for suffix, text in (("sql", dump), ("json", json.dumps(manifest, indent=1))):
        (OUTPUT_DIRECTORY / f"{connection.vendor}.{suffix}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def main():
    parser = ArgumentParser(description="Regenerates the upgrade test's fixtures.")
    parser.add_argument("checkout", type=Path, help=f"A clean git checkout of {RELEASED_COMMIT}.")
    parser.add_argument("--database-url", help="Write only this database's fixture. An empty value selects SQLite.")
    options = parser.parse_args()
    command = ["git", "-C", options.checkout, "describe", "--always", "--dirty", "--abbrev=7", "--exclude=*"]
    if (commit := subprocess.check_output(command, text=True).strip()) != RELEASED_COMMIT:
        parser.error(f"checkout is at {commit}, expected {RELEASED_COMMIT}")
    sys.path.insert(0, str(options.checkout.resolve()))

    with TemporaryDirectory() as directory:
        if options.database_url is not None:
            write_fixture(Path(directory), options.database_url)
            return
        from benchmarks.cluster import Postgres
        from tests.support.processes import eventually, scratch_database

        with Postgres(directory) as server:
            # The port opens before the server accepts connections.
            eventually(lambda: subprocess.call(["pg_isready", "--quiet", "--dbname", server.url]) == 0)
            with scratch_database(server.url) as postgresql_url:
                for url in ("", postgresql_url):
                    subprocess.run([sys.executable, __file__, options.checkout, "--database-url", url], check=True)


if __name__ == "__main__":
    main()
