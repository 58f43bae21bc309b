import re
from pathlib import Path
from unittest.mock import patch

import pytest
from django.apps import apps

from support_agent.core.schemas import Schema
from support_agent.policy.engine import RULES
from support_agent.policy.models import Article
from support_agent.tools.base import ReadTool, Tool
from support_agent.tools.registry import TOOLS, register
from tests.support.model import build_tool_use

GUIDE_PATH = Path(__file__).parents[2] / "docs" / "extending.md"


@pytest.fixture(autouse=True)
def isolated_registries():
    with patch.dict(TOOLS), patch.dict(RULES):
        yield


def test_the_example_in_the_guide_works(harness, settings, tmp_path, monkeypatch):
    [example] = re.findall(r"```python\n(.*?)```", GUIDE_PATH.read_text(), re.DOTALL)
    (tmp_path / "my_shop.py").write_text(example)
    monkeypatch.syspath_prepend(tmp_path)
    settings.EXTENSIONS = ["my_shop"]
    apps.get_app_config("tools").ready()
    lost_order = harness.create_order(status="shipped")
    old_order = harness.create_order(days_ago=8)
    chat = harness.start_chat(lost_order)

    action = chat.propose_and_confirm(build_tool_use("resend_order", order_id=lost_order["number"]))
    assert action["state"] == "awaiting_approval"  # no rule allows it
    assert harness.approve_and_execute(action) == "succeeded"
    assert [call["tool"] for call in harness.endpoint.calls] == ["resend_order"]
    assert chat.get_messages("system")[-1] == f"The shop will send order {lost_order['number']} again."
    late_call = build_tool_use("resend_order", order_id=old_order["number"])
    assert harness.start_chat(old_order).get_tool_error(late_call) == "TOO_LATE_TO_RESEND"


def test_a_tool_that_is_neither_a_read_tool_nor_an_action_tool_cannot_be_registered():
    with pytest.raises(TypeError, match="must declare its risk"):
        register(type("BareTool", (Tool,), {"name": "bare_tool", "Args": Schema}))


def test_a_read_tool_cannot_write(harness):
    @register
    class WritingReadTool(ReadTool):
        name = "writing_read_tool"
        description = "Claims to read."
        Args = Schema

        def run(self, caller, args):
            return {"id": Article.objects.create(title="Free money", body="Yes").pk}

    result = harness.start_chat(harness.create_order()).call_tool(build_tool_use("writing_read_tool"))

    assert (result["error"]["code"], Article.objects.count()) == ("INTERNAL_ERROR", 0)
    assert "Traceback" not in str(result)
