from uuid import UUID

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from approvals.exceptions import Conflict
from support_agent.agent.models import Conversation
from support_agent.agent.services.conversations import add_customer_message, request_escalation
from support_agent.agent.services.escalation import add_note, add_staff_message, take_over_conversation
from support_agent.agent.services.turns import run_turn
from support_agent.shop.models import Customer
from tests.chat.helpers import fetch_thread, send_get, send_post
from tests.support.harness import ChatClient, assert_ok, build_line, build_refund_call
from tests.support.model import ScriptedError, build_tool_use
from tests.support.queries import capture_queries

MARKUP = "<img src=x onerror=alert(1)> ![a](http://127.0.0.1:9/a.png) [b](http://127.0.0.1:9/b)"


def test_opening_the_page_sets_no_cookie_and_creates_nothing(harness, settings):
    harness.set_policy(shop_name="Lamps & <Co>")

    for path in ("/chat/", "/chat/widget/"):
        response = Client().get(path)
        assert "Lamps &amp; &lt;Co&gt;" in response.text
        assert "AI assistant" in response.text
        assert settings.CHAT_STARTERS[0] in response.text
        assert not response.cookies
    assert not Customer.objects.exists()


def test_only_the_widget_may_be_framed_and_only_by_listed_origins(db, settings):
    assert "frame-ancestors 'none'" in Client().get("/chat/widget/")["Content-Security-Policy"]

    settings.WIDGET_ORIGINS = ["https://shop.example"]
    page, widget = Client().get("/chat/"), Client().get("/chat/widget/")

    assert "frame-ancestors https://shop.example" in widget["Content-Security-Policy"].split("; ")
    assert "default-src 'self'" in widget["Content-Security-Policy"].split("; ")
    assert "X-Frame-Options" not in widget
    assert "frame-ancestors 'none'" in page["Content-Security-Policy"]


def test_an_incremental_fetch_has_only_new_messages_and_the_current_state_of_each_card(harness):
    order = harness.create_order(build_line("desk", 45000))
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, 45000))
    first = fetch_thread(chat)
    assert "Waiting for a supervisor" in first["html"]

    harness.approve_and_execute(action)
    second = fetch_thread(chat, after=first["seq"])

    assert "Could you help" not in second["html"]
    assert second["html"].count("$450.00 has been refunded") == 1
    assert 'class="card succeeded"' in second["html"]
    assert "has been refunded" not in fetch_thread(chat, after=second["seq"])["html"]


def test_a_fetch_takes_a_constant_number_of_queries(harness):
    order = harness.create_order(build_line("desk", 45000))
    chat = harness.start_chat(order)
    for cents in (100, 200, 300):
        chat.propose_action(build_refund_call(order, cents))

    with capture_queries() as queries:
        assert fetch_thread(chat, after=1)["html"].count("data-action") == 3
    assert len(queries) == 5


def test_a_card_stays_current_after_its_action_moves_to_another_conversation(harness):
    order = harness.create_order()
    first_chat, second_chat = harness.start_chat(order), harness.start_chat(order)
    first_chat.propose_action(build_refund_call(order, 500))
    seq = fetch_thread(first_chat)["seq"]

    harness.approve_and_execute(second_chat.propose_and_confirm(build_refund_call(order, 500)))

    assert 'class="card succeeded"' in fetch_thread(first_chat, after=seq)["html"]


def test_an_expired_action_can_be_renewed_once(harness):
    order = harness.create_order()
    chat = harness.start_chat(order)
    action = chat.propose_action(build_refund_call(order, 500))

    with harness.travel_forward(hours=2):
        harness.run_due_jobs()
        assert "Ask again" in fetch_thread(chat)["html"]
        assert_ok(chat.post(f"/actions/{action['id']}/ask-again"))
        html = fetch_thread(chat)["html"]
    assert ("Ask again" in html, html.count(">Confirm<")) == (False, 1)


def test_a_change_to_an_unshipped_order_warns_that_it_may_ship(harness):
    order = harness.create_order(status="unshipped")
    chat = harness.start_chat(order)
    address = order["shipping_address"] | {"city": "York"}
    chat.propose_action(build_tool_use("change_address", order_id=order["number"], address=address))

    assert "may ship" in fetch_thread(chat)["html"]


def test_all_message_text_is_escaped_and_notes_are_omitted(harness):
    order = harness.create_order(build_line("desk", 45000))
    chat = harness.start_chat(order)
    chat.run_turn(MARKUP, MARKUP)
    action = chat.propose_and_confirm(build_refund_call(order, 45000))
    assert_ok(harness.sam.submit_decision("reject", action, reason=MARKUP))
    add_staff_message(Conversation.objects.get(), harness.sam.user, MARKUP)
    add_note(Conversation.objects.get(), harness.sam.user, "A private note")

    html = fetch_thread(chat)["html"]

    assert html.count("&lt;img") == 5  # customer, model, the rejection as a system message and on the card, staff
    assert not any(forbidden in html for forbidden in ("<img", "<a ", "private note"))


def test_an_update_reports_the_agents_activity_and_which_unsent_messages_arrived(harness):
    chat = harness.start_chat(harness.create_order())
    assert_ok(chat.post_message("Hello", "first"))

    update = fetch_thread(chat, unsent=["first", "second"])
    assert update["arrived"] == ["first"]
    assert fetch_thread(chat, after=update["seq"])["activity"] == "Reading your order"

    harness.run_due_jobs()
    assert fetch_thread(chat, after=update["seq"])["activity"] == ""


def test_a_reply_after_a_takeover_is_not_rendered(harness):
    chat = harness.start_chat(harness.create_order())

    def reply_after_takeover():
        take_over_conversation(Conversation.objects.get(), harness.sam.user)
        connection.close()
        return "A late reply"

    chat.run_turn("Hello", reply_after_takeover)

    update = fetch_thread(chat)
    assert "A late reply" not in update["html"]
    assert (update["person"], update["activity"]) == ("joined", "")


def test_a_turn_whose_lease_expires_is_answered_once(harness):
    chat = harness.start_chat(harness.create_order())

    def reply_after_losing_lease():
        Conversation.objects.update(due_at=timezone.now())  # expires the lease
        run_turn(UUID(chat.id))
        connection.close()
        return "The slow reply"

    chat.run_turn("Hello", reply_after_losing_lease, "The second worker's reply")

    assert chat.get_messages("assistant") == ["The second worker's reply"]


def test_a_customer_can_escalate_while_the_model_is_unavailable(harness):
    chat = harness.start_chat(harness.create_order())
    harness.model.script.append(ScriptedError())
    assert_ok(chat.post_message("Hello"))

    assert_ok(chat.post(f"/conversations/{chat.id}/person"))

    assert fetch_thread(chat)["person"] == "called"
    assert "reference H-" in fetch_thread(chat)["html"]


def test_read_seq_only_increases_and_is_capped_at_the_chain_length(harness):
    chat = harness.start_chat(harness.create_order())
    chat.run_turn("Hello")
    seq = fetch_thread(chat)["seq"]

    for reported_seq in (seq, 1):
        assert_ok(send_post(f"conversations/{chat.id}/read", {"seq": reported_seq}, chat))
        assert Conversation.objects.get().read_seq == seq

    assert_ok(send_post(f"conversations/{chat.id}/read", {"seq": 10**9}, chat))
    add_staff_message(Conversation.objects.get(), harness.sam.user, "News")
    assert Conversation.objects.get().read_seq < fetch_thread(chat)["seq"]


def test_only_the_owner_can_access_a_conversation(harness):
    chat = harness.start_chat(harness.create_order())
    other_chat = ChatClient(harness, "other@example.org")
    path = f"conversations/{chat.id}"

    statuses = [send_get(f"{path}/thread", caller).status_code for caller in (None, other_chat, harness.sam)]
    assert statuses == [401, 404, 403]
    assert send_post(f"{path}/read", {"seq": 1}, other_chat).status_code == 404
    conversations = assert_ok(send_get("me", other_chat))["conversations"]
    assert [conversation["id"] for conversation in conversations] == [other_chat.id]
    assert send_get(f"{path}/thread", chat)["Cache-Control"] == "no-store"


@pytest.mark.parametrize("after", ["-1", "x", "", "1e400", str(2**63)])
def test_an_invalid_after_parameter_is_rejected(harness, after):
    chat = harness.start_chat(harness.create_order())

    assert send_get(f"conversations/{chat.id}/thread", chat, after=after).status_code == 400


def test_a_message_authenticated_before_an_erasure_is_not_stored(harness):
    harness.start_chat(harness.create_order())
    conversation = Conversation.objects.get()
    Customer.objects.update(email=None, erased_at=timezone.now())

    with pytest.raises(Conflict):
        add_customer_message(conversation, "My address is 12 Mill Lane", "late")
    with pytest.raises(Conflict):
        request_escalation(conversation)
    assert assert_ok(harness.auditor.get(f"/conversations/{conversation.pk}"))["messages"] == []
