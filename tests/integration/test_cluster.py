"""Separate web, worker and beat processes, on a PostgreSQL and a Redis that are really killed or suspended."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from itertools import count

import pytest
import redis
import requests

from benchmarks.cluster import Cluster
from benchmarks.drill.cases import DrillCase
from benchmarks.drill.clients import DrillClient
from benchmarks.drill.model import FakeModel
from payments_sim import Control, Simulator
from tests.support.processes import wait_until

pytestmark = pytest.mark.postgresql

LEASE_SECONDS = 2
order_numbers = count(1)


@pytest.fixture(scope="module")
def client():
    with Simulator() as simulator, closing(FakeModel()) as model:
        keys = {"ANTHROPIC_API_KEY": "sk-ant-private", "STRIPE_API_KEY": "sk_test_private"}
        urls = {"ANTHROPIC_BASE_URL": model.url, "STRIPE_API_BASE": simulator.url}
        with Cluster(SUPPORT_AGENT_LEASE_SECONDS=str(LEASE_SECONDS), **keys, **urls) as cluster:
            yield DrillClient(cluster, Control(simulator.url))


@pytest.fixture
def cluster(client):
    return client.cluster


class PendingRefund:
    """A confirmed refund that needs one supervisor."""

    def __init__(self, client):
        self.client, case = client, DrillCase(f"C-{next(order_numbers)}", "undecided", [30_00], [])
        client.run_case(case)
        self.action, [self.charge] = client.fetch_json(client.sam, f"/actions/{case.action_id}"), case.charges

    def approve_action(self):
        """One attempt, which must succeed within 3 s."""
        path, body = f"/actions/{self.action['id']}/approve", {"digest": self.action["digest"]}
        response = self.client.cluster.call_api(self.client.sam, path, body)
        assert (response.status_code, response.elapsed.total_seconds() < 3) == (200, True)

    def count_provider_requests(self):
        return self.client.provider.requests(self.charge)

    def wait_for_refunds(self):
        wait_until(lambda: self.client.get_state(self.action) == "succeeded", 60)
        return [refund["amount"] for refund in self.client.provider.refunds(self.charge)]


@contextmanager
def stop_process(process):
    process.kill()
    try:
        yield
    finally:
        process.start()


@contextmanager
def suspend_process(process):
    process.signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.signal(signal.SIGCONT)


def get_health(cluster, **headers):
    return requests.get(f"{cluster.url}/healthz", headers=headers, timeout=4)


def is_web_pool_exhausted(cluster):
    """This path needs a thread of the pool and no database, so only a full pool makes it time out."""
    try:
        requests.get(f"{cluster.url}/api/v1/unknown", timeout=0.5)
    except requests.Timeout:
        return True
    return False


@pytest.mark.parametrize("outage", [stop_process, suspend_process])
def test_a_decision_commits_without_redis_and_runs_when_it_is_back(client, cluster, outage):
    refund = PendingRefund(client)

    with outage(cluster.redis):
        refund.approve_action()
        assert get_health(cluster).status_code == 503
        assert client.get_state(refund.action) == "approved"

    assert refund.wait_for_refunds() == [30_00]
    wait_until(lambda: get_health(cluster).ok)


def test_work_runs_after_redis_is_emptied_and_drops_its_connections(client, cluster):
    refund = PendingRefund(client)

    with suspend_process(cluster.action_workers[0]), redis.from_url(cluster.redis.url) as client:
        client.client_kill_filter(_type="normal")
        refund.approve_action()
        client.flushall()

    assert refund.wait_for_refunds() == [30_00]


def test_a_worker_killed_during_the_providers_call_pays_once(client, cluster):
    refund = PendingRefund(client)
    client.provider.fault(refund.charge, "delay", seconds=5)
    refund.approve_action()
    wait_until(refund.count_provider_requests)

    with stop_process(cluster.action_workers[0]):
        client.provider.advance(25 * 3600)

    assert (refund.wait_for_refunds(), refund.count_provider_requests()) == ([30_00], 1)


def test_a_call_that_outlasts_the_lease_keeps_its_claim(client):
    refund = PendingRefund(client)
    client.provider.fault(refund.charge, "slow_start", seconds=2 * LEASE_SECONDS)
    refund.approve_action()

    assert (refund.wait_for_refunds(), refund.count_provider_requests()) == ([30_00], 1)


def test_a_refund_does_not_wait_for_the_turn_workers(client, cluster):
    refund = PendingRefund(client)

    with suspend_process(cluster.turn_workers[0]):
        refund.approve_action()
        assert refund.wait_for_refunds() == [30_00]


def test_the_first_request_after_postgresql_restarts_is_served(client, cluster):
    with ThreadPoolExecutor(12) as executor:  # fills the pool with connections that are about to die
        refunds = list(executor.map(PendingRefund, [client] * 12))

    with stop_process(cluster.postgres):
        pass

    refunds[0].approve_action()
    assert refunds[0].wait_for_refunds() == [30_00]


def test_health_answers_while_every_page_waits_for_the_database(client, cluster):
    with ThreadPoolExecutor(20) as executor, stop_process(cluster.postgres):
        for _ in range(20):
            executor.submit(cluster.call_api, client.shop, "/orders/C-1")
        wait_until(lambda: is_web_pool_exhausted(cluster))
        assert get_health(cluster).status_code == 503
        assert requests.get(f"{cluster.url}/healthz/web", timeout=2).ok

    wait_until(lambda: get_health(cluster, Host="some-pod").ok)


def test_logs_of_these_outages_are_json_without_private_data(cluster):
    with stop_process(cluster.redis):
        wait_until(lambda: "redis.exceptions.ConnectionError" in cluster.beat.log.read_text())

    logs = cluster.read_logs()
    assert all(json.loads(line)["level"] for line in logs.splitlines() if line.startswith("{"))
    assert [word for word in ("Traceback", "private", "example.org", "issue_refund") if word in logs] == []
