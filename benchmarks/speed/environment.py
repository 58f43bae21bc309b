"""The servers of one run: a PostgreSQL, the fakes, and a cluster each for the product and the peer."""

import itertools
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil
import psycopg
import requests
from langgraph.checkpoint.postgres import PostgresSaver

from benchmarks.cluster import Cluster, Postgres
from benchmarks.speed.clients import CustomerClient, HttpClient
from payments_sim import Control
from tests.support.processes import Process, ProductServer, find_free_port, temporary_database

PRODUCT_NAME = "support-agent"
PEER_VARIANTS = {"LangGraph sync": "sync", "LangGraph exit": "exit", "LangGraph sync, by hand": "by_hand"}

SIGN_IN_SCRIPT = """
from django.test import Client
from support_agent.staff.models import User
browser = Client()
browser.force_login(User.objects.create(username="in-a-browser", role={role!r}))
print(browser.session.session_key)
"""

MAINTENANCE_SCRIPT = """
from django.db import connection
from approvals.journal.seals import seal_chains
from support_agent.overview.services import update_aggregates
seal_chains()
update_aggregates()
if connection.vendor == "postgresql":
    connection.cursor().execute("VACUUM ANALYZE")
"""

order_numbers = itertools.count(1)


@dataclass
class Contender:
    cluster: Cluster | ProductServer
    provider: Control
    shop: str
    supervisor: str
    variant: str = ""

    @contextmanager
    def open_customers(self, count, *, expected_refunds=None):
        """Yields customers with one order and an open chat each, then checks their refunds at the provider."""
        shop, orders = HttpClient(self.cluster.port, self.shop), [self.build_order() for _ in range(count)]
        for start in range(0, count, 500):
            shop.call_api("/orders", orders[start : start + 500])
        tokens = [shop.call_api("/customer-tokens", {"email": order["customer"]["email"]})["token"] for order in orders]
        customers = [
            CustomerClient(self.cluster.port, *pair, self.variant) for pair in zip(tokens, orders, strict=True)
        ]
        yield customers
        for customer in customers:
            customer.close()
            paid_amounts = [
                refund["amount"] for refund in self.provider.refunds(customer.order["payments"][0]["reference"])
            ]
            assert paid_amounts == (expected_refunds or []), f"{customer.order['number']} was refunded {paid_amounts}"

    def build_order(self):
        number, delivered_at = next(order_numbers), datetime.now(UTC) - timedelta(days=5)
        return {
            "number": f"B-{number}",
            "customer": {"email": f"buyer{number}@example.org", "name": "Ada Byron"},
            "currency": "USD",
            "status": "delivered",
            "placed_at": (delivered_at - timedelta(days=3)).isoformat(),
            "delivered_at": delivered_at.isoformat(),
            "shipping_address": {"name": "Ada Byron", "line1": "12 Mill Lane", "city": "Leeds", "country": "GB"},
            "lines": [{"sku": "DESK-1", "name": "Oak desk", "quantity": 1, "unit_cents": 45000}],
            "payments": [{"provider": "stripe", "reference": self.provider.charge(45000)["id"], "amount_cents": 45000}],
        }

    @property
    def web(self):
        return self.cluster.web if isinstance(self.cluster, Cluster) else self.cluster

    def create_session(self, role):
        """Returns the session cookie of a new staff user with `role`."""
        return self.cluster.run_command("shell", "--command", SIGN_IN_SCRIPT.format(role=role)).stdout.split()[-1]

    def run_maintenance(self):
        """Runs the sealing, aggregation and vacuuming that would otherwise happen in the background."""
        self.cluster.run_command("shell", "--command", MAINTENANCE_SCRIPT).check_returncode()

    def list_processes(self, *servers):
        """The operating system's processes of `servers` (default: all), with their children."""
        servers = servers or getattr(self.cluster, "processes", [self.web])
        parents = [psutil.Process(server.child.pid) for server in servers]
        return [process for parent in parents for process in (parent, *parent.children(recursive=True))]

    def get_cpu_seconds(self):
        """The total for the web server, the workers and beat."""
        return sum(sum(process.cpu_times()[:2]) for process in self.list_processes())

    def connect_to_database(self):
        return psycopg.connect(self.cluster.env["DATABASE_URL"], autocommit=True)


class BenchmarkEnvironment(ExitStack):
    def __enter__(self):
        directory = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="support-agent-speed-")))
        self.postgres = self.enter_context(Postgres(directory))
        self.model_url = self.start_server(directory / "model.log", "benchmarks.speed.model")
        self.provider_url = self.start_server(
            directory / "sim.log", "payments_sim", "--state", directory / "sim.sqlite3", "--port"
        )
        return self

    def start_server(self, log, *command):
        port = find_free_port()
        self.enter_context(Process([sys.executable, "-m", *command, port], log, port=port))
        return f"http://127.0.0.1:{port}"

    def reset_model(self, *, latency):
        """Sets the model's latency in seconds, and returns its call count since the previous reset."""
        return requests.post(f"{self.model_url}/control", json={"latency": latency}, timeout=10).json()

    def start_product(self, *, exit_stack=None, embedded=False, **options):
        """The product runs until `exit_stack` closes, or by default until this environment does."""
        stack = exit_stack or self
        env = dict(
            ANTHROPIC_API_KEY="sk-ant-fake",
            ANTHROPIC_BASE_URL=self.model_url,
            STRIPE_API_KEY="sk_test_simulated",
            STRIPE_API_BASE=self.provider_url,
            SUPPORT_AGENT_SECRET_KEY="not a secret " * 5,
            **options,
        )
        if embedded:
            cluster = ProductServer(stack.enter_context(tempfile.TemporaryDirectory()), **env)
        else:
            cluster = Cluster(DATABASE_URL=stack.enter_context(temporary_database(self.postgres.url)), **env)
        stack.enter_context(cluster)
        return Contender(
            cluster, Control(self.provider_url), cluster.create_token("shop"), cluster.create_token("supervisor")
        )

    def start_peers(self):
        peer = self.start_product(DJANGO_SETTINGS_MODULE="benchmarks.speed.peer.settings")
        # The product's periodic tasks are not part of the peer: reconciliation would record its refunds.
        peer.cluster.processes.remove(peer.cluster.beat)
        peer.cluster.beat.kill()
        peer.cluster.run_command("migrate", "--run-syncdb").check_returncode()
        with PostgresSaver.from_conn_string(peer.cluster.env["DATABASE_URL"]) as saver:
            saver.setup()
        return {name: Contender(**vars(peer) | {"variant": variant}) for name, variant in PEER_VARIANTS.items()}
