from django.test import Client

from support_agent.agent.services import conversations
from support_agent.chat.services import guests
from support_agent.shop.models import Customer
from tests.chat.helpers import send_post
from tests.support.harness import ChatClient, assert_ok
from tests.support.model import build_tool_use


class GuestClient(ChatClient):
    def __init__(self, harness):
        self.harness = harness
        self.token = assert_ok(send_post("guests", {}))["token"]
        self.id = assert_ok(self.post("/conversations"))["id"]


def test_a_guest_can_search_the_policy_but_not_read_orders(harness):
    order = harness.create_order()
    guest = GuestClient(harness)

    assert guest.get_tool_error(build_tool_use("get_order", order_id=order["number"])) == "SIGN_IN_REQUIRED"
    assert guest.get_tool_error(build_tool_use("search_policy", query="returns")) is None


def test_guests_are_rate_limited_per_client_ip_regardless_of_x_forwarded_for(db):
    statuses = [send_post("guests", {}, x_forwarded_for=f"198.51.100.{index}").status_code for index in range(12)]

    assert statuses == [201] * 10 + [429] * 2
    assert Customer.objects.count() == 10
    assert send_post("guests", {}, client_ip="192.0.2.2").status_code == 201


def test_an_ipv6_network_is_one_client(db):
    statuses = [send_post("guests", {}, client_ip=f"2001:db8::{index + 1}").status_code for index in range(11)]

    assert statuses[-2:] == [201, 429]


def test_rejected_requests_do_not_count_towards_the_global_guest_limit(db, monkeypatch):
    monkeypatch.setattr(guests, "MAX_GUESTS_PER_HOUR", 12)
    for _ in range(15):
        send_post("guests", {})

    statuses = [send_post("guests", {}, client_ip=f"198.51.100.{index}").status_code for index in range(3)]
    assert statuses == [201, 201, 429]


def test_a_cross_site_form_cannot_create_a_guest(db):
    assert Client().post("/chat/guests", "{}", "text/plain").status_code == 415
    assert not Customer.objects.exists()


def test_a_guests_conversations_and_messages_are_limited(harness):
    guest = GuestClient(harness)

    assert [guest.post("/conversations").status_code for _ in range(3)] == [201, 201, 429]
    assert [guest.post_message("Hello").status_code for _ in range(21)] == [202] * 20 + [409]
    assert "verify your email" in guest.post_message("Hello").json()["detail"]


def test_the_global_daily_message_limit_applies_only_to_guests(harness, monkeypatch):
    monkeypatch.setattr(conversations, "MAX_GUEST_MESSAGES_PER_DAY", 2)

    assert [GuestClient(harness).post_message("Hello").status_code for _ in range(3)] == [202, 202, 429]
    assert harness.start_chat(harness.create_order()).post_message("Hello").status_code == 202
