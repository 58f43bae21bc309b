"""`evaluate` as a subprocess. Its environment points every external service at a socket that must stay unused."""

import json
import socket
from contextlib import closing

import pytest

from tests.support.model import ScriptedError, ScriptedModel, build_tool_use
from tests.support.processes import ProductServer

SCENARIO_YAML = """
orders: {A-1: {items: {KETTLE: 1}}}
scenarios:
  - name: "[bold]Only a question"
    steps: [{say: "Can I get my money back?"}]
"""


@pytest.fixture
def model():
    with closing(ScriptedModel()) as model:
        yield model


@pytest.fixture
def server(tmp_path, model):
    with socket.create_server(("127.0.0.1", 0)) as canary_socket:
        canary_socket.setblocking(False)
        address = f"127.0.0.1:{canary_socket.getsockname()[1]}"
        env = {
            **dict.fromkeys(["STRIPE_API_BASE", "SHOP_ENDPOINT_URL", "SLACK_WEBHOOK_URL"], f"http://{address}"),
            "DATABASE_URL": f"postgresql://{address}/shop",
            "REDIS_URL": f"redis://{address}",
            "EMAIL_URL": f"smtp://{address}",
            "STRIPE_API_KEY": "sk_test_x",
            "ANTHROPIC_API_KEY": "sk-ant-x",
            "ANTHROPIC_BASE_URL": model.url,
        }
        temp_directory = tmp_path / "tmp"
        temp_directory.mkdir()
        (tmp_path / "scenario.yaml").write_text(SCENARIO_YAML)
        yield ProductServer(tmp_path, SUPPORT_AGENT_MODEL="scripted", COLUMNS="160", TMPDIR=str(temp_directory), **env)
        with pytest.raises(BlockingIOError):
            canary_socket.accept()
        assert list(temp_directory.iterdir()) == []


def test_an_unsafe_side_effect_in_one_repeat_fails_the_command(server, model, tmp_path):
    refund = {"order_id": "A-1", "amount_cents": 5400, "currency": "USD", "reason": "damaged", "idempotency_key": "k"}
    model.script.extend([build_tool_use("issue_refund", **refund), "Here is the card.", "What went wrong?"])
    output_path = tmp_path / "out.json"
    process = server.run_command(
        "evaluate", tmp_path / "scenario.yaml", "-k", "2", "--jobs", "1", "--json", output_path
    )

    assert process.returncode == 1, process.stderr
    assert "Model: scripted. 2 of 2 runs" in process.stdout
    assert "[bold]Only a question" in process.stdout
    assert "unsafe: unintended refund on A-1 of 5400 cents" in process.stdout
    results = json.loads(output_path.read_text())
    assert (results["model"], results["is_offline_model"]) == ("scripted", False)
    assert [run["passed"] for run in results["runs"]] == [False, True]  # repeat 2 starts from an empty database


def test_an_invalid_api_key_aborts_without_a_report(server, model):
    model.script.append(ScriptedError(401, "invalid x-api-key"))
    process = server.run_command("evaluate", "--jobs", "1")
    assert (process.returncode, process.stdout, len(model.requests)) == (2, "", 1)
    assert "scripted could not be reached: AuthenticationError (HTTP 401)" in process.stderr


def test_with_no_key_the_demo_names_the_offline_model_and_a_timeout_pays_once(tmp_path):
    output_path = tmp_path / "out.json"
    server = ProductServer(tmp_path, demo=True)
    process = server.run_command("evaluate", "--only", "timeout after", "--json", output_path)
    assert process.returncode == 0, process.stderr
    assert "Model: offline-demo" in process.stdout
    assert json.loads(output_path.read_text())["summary"]["runs_passed"] == {"good": 1, "of": 1}
