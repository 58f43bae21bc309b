import pytest

from approvals.journal.models import Entry
from support_agent.agent.selectors.transcript import build_transcript
from support_agent.demo.fakes import start_json_server
from support_agent.demo.offline.responses import build_offline_response
from support_agent.demo.sample_shop import load_demo_shop
from support_agent.demo.simulated_chat import SimulatedChat
from support_agent.shop.services.customers import get_or_create_customer


class OfflineModelChat(SimulatedChat):
    def get_reply(self, *messages):
        """Sends `messages` in order and returns the last reply. Asserts that no reply was withheld."""
        for message in messages:
            self.send_message(message)
        assert [entry.details for entry in Entry.objects.filter(kind="withheld")] == []
        reply = build_transcript(self.conversation).messages[-1]
        assert reply.role == "assistant", reply.text
        return reply.text

    def get_action_summaries(self):
        return [(action.tool, action.subject, action.amount_cents, action.category) for action in self.get_actions()]

    def get_called_tools(self):
        calls = Entry.objects.filter(kind="tool_call", actor="model").order_by("seq")
        return list(calls.values_list("tool", flat=True))


@pytest.fixture(scope="session")
def offline_model_url():
    return start_json_server(lambda request: (200, build_offline_response(request)))


@pytest.fixture
def chat_factory(harness, settings, offline_model_url):
    """Installs the demo shop with only the named customer, which is faster, and starts that customer's chat."""
    settings.ANTHROPIC_BASE_URL = offline_model_url

    def start_chat(name):
        shop = load_demo_shop()
        email = f"{name}@example.com"
        shop.model_copy(update={"customers": {email: shop.customers[email]}}).install(harness.provider)
        return OfflineModelChat(get_or_create_customer(email))

    return start_chat


@pytest.fixture
def chat(chat_factory):
    """A chat with the demo's main customer."""
    return chat_factory("maya")
