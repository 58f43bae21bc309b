import json
from functools import cached_property
from uuid import uuid4

import pytest

from tests.support.harness import build_line, build_order
from tests.support.processes import ProductServer, wait_until


class DemoServer(ProductServer):
    """The real `serve --demo`."""

    def __init__(self, home, **env):
        super().__init__(home, demo=True, **env)
        self.data_directory = home / "demo"

    def wait_for_history(self):
        progress_path = self.data_directory / "history.json"
        wait_until(lambda: progress_path.exists() and json.loads(progress_path.read_text())["complete"], 240)

    def request_json(self, token, path, body=None):
        response = self.call_api(token, path, body)
        assert response.ok, response.text
        return response.json()

    shop_token = cached_property(lambda self: self.create_token("shop"))
    supervisor_token = cached_property(lambda self: self.create_token("supervisor"))

    def create_waiting_refund(self):
        """A new customer confirms a refund that needs a supervisor. Returns the action."""
        payments = [{"provider": "manual", "reference": "till", "amount_cents": 45000}]
        order = build_order(build_line("desk", 45000), payments=payments)
        self.request_json(self.shop_token, "/orders", order)
        token = self.request_json(self.shop_token, "/customer-tokens", {"email": order["customer"]["email"]})["token"]
        conversation_path = f"/conversations/{self.request_json(token, '/conversations', {})['id']}"
        self.request_json(
            token,
            f"{conversation_path}/messages",
            {"text": "The desk is broken, refund please", "client_id": uuid4().hex},
        )
        [card] = wait_until(
            lambda: (
                not (conversation := self.request_json(token, conversation_path))["busy"] and conversation["actions"]
            )
        )
        return self.request_json(token, f"/actions/{card['id']}/confirm", {"digest": card["digest"]})


@pytest.fixture(scope="session")
def demo_factory():
    return DemoServer


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo with no API key and no other setting."""
    with DemoServer(tmp_path_factory.mktemp("demo")) as server:
        yield server
