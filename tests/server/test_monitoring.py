"""Health checks, metrics and logs."""

import json
import logging
import socket
import threading
import time
from uuid import uuid4

import pytest
from django.db import OperationalError, connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from approvals import tasks
from approvals.tasks import advance_action
from support_agent.core.logging import JsonFormatter
from support_agent.server import health
from tests.support.processes import find_free_port, wait_until

SENSITIVE_TEXT = "sk_live_4eC39 my address is 12 Mill Lane"


def get_health_statuses():
    parts = ("", "web", "turns", "actions")
    return {part: Client().get(f"/healthz/{part}".rstrip("/")).status_code for part in parts}


def list_failing_parts():
    return [part for part, status in get_health_statuses().items() if status != 200]


def test_unclaimed_jobs_fail_the_health_check_of_their_queue(harness, create_refund_case):
    refund = create_refund_case().request_refund(30_00)
    assert list_failing_parts() == []

    with harness.travel_forward(minutes=3):
        assert list_failing_parts() == ["", "actions"]
        assert Client().get("/healthz").json()["oldest_due_seconds"]["actions"] >= 180
        harness.run_due_jobs()
        refund.chat.post_message("Hello?")
        assert list_failing_parts() == []
    with harness.travel_forward(minutes=6):
        assert list_failing_parts() == ["", "turns"]


def test_action_awaiting_approval_fails_no_health_check(harness, create_refund_case):
    create_refund_case(500_00).request_refund(200_00)

    with harness.travel_forward(hours=5):
        assert list_failing_parts() == []


def test_broker_outage_fails_only_the_service_check(harness, create_refund_case, settings):
    create_refund_case().request_refund(30_00)
    settings.REDIS_URL = f"redis://127.0.0.1:{find_free_port()}"

    with harness.travel_forward(minutes=3):
        assert (list_failing_parts(), Client().get("/healthz").json()["broker"]) == ([""], "down")


def test_database_outage_fails_only_the_service_check(db, monkeypatch):
    def raise_operational_error(queue):
        raise OperationalError(SENSITIVE_TEXT)

    monkeypatch.setattr(health, "get_queue_delay_seconds", raise_operational_error)

    assert (list_failing_parts(), Client().get("/healthz").json()["database"]) == ([""], "down")


def test_hung_probes_time_out_and_do_not_accumulate(db, monkeypatch, settings):
    release = threading.Event()
    calls = []
    monkeypatch.setattr(health, "PROBE_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(health, "get_queue_delay_seconds", lambda queue: calls.append(queue) or release.wait(10))
    with socket.create_server(("127.0.0.1", 0)) as unresponsive_server:
        settings.REDIS_URL = f"redis://127.0.0.1:{unresponsive_server.getsockname()[1]}"
        start_time = time.monotonic()
        responses = [Client().get("/healthz") for _ in range(3)]

    assert (time.monotonic() - start_time < 3, len(calls)) == (True, 1)
    assert [response.status_code for response in responses] == [503] * 3
    assert (responses[0].json()["database"], responses[0].json()["broker"]) == ("no answer", "no answer")
    release.set()
    wait_until(lambda: not any(thread.name == "health" for thread in threading.enumerate()))


def fetch_metrics(token="metrics-token"):
    return Client().get("/metrics", headers={"Authorization": f"Bearer {token}"})


def test_metrics_require_the_token(db, settings):
    assert fetch_metrics("").status_code == 404
    settings.METRICS_TOKEN = "metrics-token"
    assert [fetch_metrics(token).status_code for token in ("", "wröng", "metrics-token")] == [401, 401, 200]


def test_metrics_report_jobs_actions_and_payouts(harness, create_refund_case, settings):
    settings.METRICS_TOKEN = "metrics-token"
    create_refund_case().request_refund(30_00)
    create_refund_case().inject_fault("decline").request_refund(5_00)
    create_refund_case(500_00).request_refund(200_00)
    harness.run_due_jobs()
    create_refund_case().request_refund(1_00)

    with harness.travel_forward(minutes=10):
        families = text_string_to_metric_families(fetch_metrics().text)
    samples = {
        (sample.name.removeprefix("support_agent_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }

    assert samples["open_actions", "awaiting_approval"] == samples["due_work", "actions"] == 1
    assert samples["actions_ended_last_hour", "failed"] == samples["open_follow_ups", "failed"] == 1
    assert (samples["paid_last_hour_cents", "USD"], samples["open_actions", "unknown"]) == (30_00, 0)
    assert samples["oldest_due_seconds", "actions"] == pytest.approx(600, abs=30)
    assert samples["oldest_open_action_seconds", "awaiting_approval"] == pytest.approx(600, abs=30)


def test_metrics_scan_no_table_that_grows_with_history(db, settings):
    settings.METRICS_TOKEN = "metrics-token"
    with CaptureQueriesContext(connection) as queries:
        fetch_metrics()

    is_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        if not is_sqlite:
            cursor.execute("BEGIN; SET LOCAL enable_seqscan = off")  # the planner prefers to scan an empty table
        explain = "EXPLAIN QUERY PLAN" if is_sqlite else "EXPLAIN"
        statements = [f"{explain} {query['sql']}" for query in queries]
        steps = [row[-1] for statement in statements for row in cursor.execute(statement).fetchall()]
        if not is_sqlite:
            cursor.execute("ROLLBACK")
    assert len(steps) > 10
    assert [step for step in steps if "Seq Scan" in step or (step.startswith("SCAN") and "open" not in step)] == []


def parse_log_lines(caplog):
    """Also asserts that no line contains any part of `SENSITIVE_TEXT`."""
    text = "\n".join(map(JsonFormatter().format, caplog.records))
    assert "sk_live" not in text
    assert "Mill Lane" not in text
    return [json.loads(line) for line in text.splitlines()]


def raise_chained_error(*_):
    try:
        raise KeyError(SENSITIVE_TEXT)
    except KeyError as error:
        raise ValueError(SENSITIVE_TEXT) from error


def test_exception_is_logged_with_types_and_stack_only(create_refund_case, intercept_gateway, caplog):
    refund = create_refund_case().request_refund(30_00)
    with intercept_gateway(before=raise_chained_error):
        refund.run_due_jobs()

    [line] = [line for line in parse_log_lines(caplog) if line["level"] == "error"]
    assert line["message"] == f"action {refund.action['id']} could not be advanced"
    assert [error["type"] for error in line["errors"]] == ["ValueError", "KeyError"]
    assert ".raise_chained_error:" in line["errors"][0]["stack"][-1]


def test_celery_failure_log_contains_only_the_task_name(db, monkeypatch, caplog):
    monkeypatch.setattr(tasks, "process_action", raise_chained_error)

    advance_action.apply([str(uuid4())])

    assert [line["task"] for line in parse_log_lines(caplog)] == ["approvals.tasks.advance_action"]


def test_failed_request_is_logged_with_its_route(harness, monkeypatch, caplog):
    monkeypatch.setattr("support_agent.api.views.shop.OrderDetailView.get", raise_chained_error)

    headers = {"Authorization": f"Bearer {harness.shop.token}"}
    url = f"/api/v1/orders/{SENSITIVE_TEXT}?token={SENSITIVE_TEXT}"
    Client(raise_request_exception=False).get(url, headers=headers)

    lines = parse_log_lines(caplog)
    assert [(line["route"], line["status"]) for line in lines] == [("/api/v1/orders/<path:number>", 500)]


@pytest.mark.parametrize(
    "log_arguments",
    [
        (SENSITIVE_TEXT,),
        ("%s", SENSITIVE_TEXT),
        ("%(body)r", {"body": SENSITIVE_TEXT}),
        ("%s", {"body": SENSITIVE_TEXT}),
        (KeyError(SENSITIVE_TEXT),),
    ],
)
def test_library_log_arguments_are_omitted(caplog, log_arguments):
    logging.getLogger("some.library").error(*log_arguments)

    assert [line["logger"] for line in parse_log_lines(caplog)] == ["some.library"]
