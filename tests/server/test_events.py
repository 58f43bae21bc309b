import pytest

from approvals.models import Action
from support_agent.server import events
from support_agent.server.events import DEFERRED_PREFIX, STAFF_CHANNEL
from tests.support.harness import build_line, build_refund_call


@pytest.fixture
def published_channels(monkeypatch):
    channels = []

    def record_channels(names):
        channels.extend(name for name in names if name != STAFF_CHANNEL)

    monkeypatch.setattr(events, "publish_events", record_channels)
    return channels


def test_events_are_deferred_unless_the_customer_has_new_content(harness, published_channels):
    order = harness.create_order(build_line("desk", 450_00))

    harness.approve_and_execute(harness.start_chat(order).propose_and_confirm(build_refund_call(order, 450_00)))

    immediate = str(Action.objects.get().owner)
    deferred = DEFERRED_PREFIX + immediate
    # In order: action card, reply, awaiting approval, approved, executing, receipt.
    assert published_channels == [immediate, immediate, immediate, deferred, deferred, immediate]
