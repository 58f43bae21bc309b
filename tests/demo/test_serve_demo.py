"""One real `serve --demo` process. Its environment points every external service at a socket that must stay unused."""

import json
import socket
import sqlite3
from contextlib import closing
from uuid import uuid4

import pytest
import requests

from tests.support.model import ScriptedModel, build_tool_use
from tests.support.processes import wait_until


@pytest.fixture(scope="module")
def canary_socket():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield listener


@pytest.fixture(scope="module")
def paid_model():
    with closing(ScriptedModel()) as model:
        yield model


@pytest.fixture(scope="module")
def demo(demo_factory, tmp_path_factory, canary_socket, paid_model):
    address = f"127.0.0.1:{canary_socket.getsockname()[1]}"
    http_variables = ["STRIPE_API_BASE", "SHOP_ENDPOINT_URL", "SLACK_WEBHOOK_URL", "SHOPIFY_API_BASE", "HTTP_PROXY"]
    env = {
        **dict.fromkeys(http_variables, f"http://{address}"),
        **dict.fromkeys(["REDIS_URL", "CELERY_BROKER_URL"], f"redis://{address}"),
        "DATABASE_URL": f"postgresql://{address}/shop",
        "EMAIL_URL": f"smtp://{address}",
        "STRIPE_API_KEY": "sk_test_x",
        "ANTHROPIC_API_KEY": "sk-ant-x",
        "ANTHROPIC_BASE_URL": paid_model.url,
    }
    with demo_factory(tmp_path_factory.mktemp("home"), **env) as server:
        server.wait_for_history()
        yield server


def fetch_rows(demo, query):
    with closing(sqlite3.connect(demo.data_directory / "db.sqlite3")) as database:
        return database.execute(query).fetchall()


class StartPageClient(requests.Session):
    def __init__(self, demo):
        super().__init__()
        self.url = demo.url
        html = self.get(demo.url).text
        self.csrf_token = html.split('name="csrfmiddlewaretoken" value="')[1].split('"')[0]

    def submit_form(self, form, **fields):
        data = {"csrfmiddlewaretoken": self.csrf_token, **fields}
        return self.post(f"{self.url}/demo/{form}/", data, allow_redirects=False)


def test_the_history_spans_a_month_leaves_open_work_and_passes_verify_log(demo):
    assert len(fetch_rows(demo, "SELECT DISTINCT date(created_at) FROM agent_conversation")) >= 25
    states = {state for (state,) in fetch_rows(demo, "SELECT state FROM approvals_action")}
    assert states == {"succeeded", "rejected", "failed", "pending", "awaiting_approval"}
    open_follow_ups = fetch_rows(demo, "SELECT kind FROM approvals_followup WHERE closed_at IS NULL ORDER BY kind")
    assert open_follow_ups == [("by_hand",), ("failed",), ("person",), ("return",)]
    assert fetch_rows(demo, "SELECT DISTINCT currency FROM shop_refund ORDER BY 1") == [("EUR",), ("USD",)]
    assert fetch_rows(demo, "SELECT 1 FROM journal_entry WHERE outcome = 'ORDER_NOT_FOUND'")
    assert demo.run_command("verify_log").returncode == 0


def test_the_history_uses_only_sample_customers_and_the_offline_model(demo):
    query = """SELECT DISTINCT name LIKE '%(sample)', json_extract(data, '$.model') FROM journal_entry
        JOIN shop_customer ON shop_customer.id = owner WHERE kind = 'model_call' AND email != 'maya@example.com'"""
    assert fetch_rows(demo, query) == [(1, "offline-demo")]


def test_the_main_customers_refund_needs_no_review_and_calls_no_real_service(demo, paid_model, canary_socket):
    response = StartPageClient(demo).submit_form("customer", email="maya@example.com")
    token = response.headers["Location"].split("/chat/#token=")[1]
    conversation_path = f"/conversations/{demo.call_api(token, '/conversations', {}).json()['id']}"
    refund = {"order_id": "A-1842", "amount_cents": 7900, "currency": "USD", "reason": "duplicate_charge"}
    paid_model.script.append(build_tool_use("issue_refund", **refund, idempotency_key="k"))
    message = {"text": "I was charged twice for A-1842", "client_id": uuid4().hex}
    demo.call_api(token, f"{conversation_path}/messages", message)
    [action] = wait_until(lambda: demo.call_api(token, conversation_path).json()["actions"])
    demo.call_api(token, f"/actions/{action['id']}/confirm", {"digest": action["digest"]})
    wait_until(lambda: demo.call_api(token, f"/actions/{action['id']}").json()["state"] == "succeeded")

    [(verdict,)] = fetch_rows(demo, "SELECT verdict FROM approvals_action WHERE subject = 'A-1842'")
    assert not {"shop_today_cents", "customer_recent_cents"} & json.loads(verdict)["facts"].keys()
    assert sorted(path.name for path in demo.data_directory.parent.iterdir()) == ["demo", "serve.log"]
    with pytest.raises(BlockingIOError):
        canary_socket.accept()


def test_one_start_page_signs_in_as_each_role_in_turn(demo):
    page = StartPageClient(demo)
    for username in ("sofia", "amara", "marcus", "ivan"):
        landing_path = page.submit_form("staff", username=username).headers["Location"]
        response = page.get(demo.url + landing_path, allow_redirects=False)
        assert response.status_code == 200
        assert username in response.text
    assert ("staff:ivan",) in fetch_rows(demo, "SELECT actor FROM journal_entry WHERE kind = 'sign_in'")
    assert sorted(page.cookies.keys()) == ["demo_csrftoken", "demo_sessionid"]


def test_sign_in_requires_a_post_a_csrf_token_and_a_listed_user(demo):
    page = StartPageClient(demo)
    assert page.get(f"{demo.url}/demo/staff/?username=ivan").status_code == 405
    assert requests.post(f"{demo.url}/demo/staff/", {"username": "ivan"}).status_code == 403
    assert page.submit_form("staff", username="root").status_code == 404
    assert page.submit_form("customer", email="noor@example.com").status_code == 404


def test_serve_fresh_does_not_delete_the_data_of_a_running_demo(demo):
    process = demo.run_command("serve", "--fresh", "--port", str(demo.port))
    assert "already running" in process.stderr
    assert fetch_rows(demo, "SELECT 1 FROM shop_order WHERE number = 'A-1842'")


def test_demo_sign_in_is_not_routed_outside_the_demo(client, db):
    assert client.post("/demo/staff/", {"username": "ivan"}).status_code == 404
