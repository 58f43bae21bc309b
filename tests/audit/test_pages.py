import json
from html import unescape
from uuid import UUID

import pytest
from django.test import Client

from approvals.journal.models import Entry, Verification
from approvals.journal.services import journal_transaction, record_entry
from approvals.journal.verification.services import process_verification
from support_agent.agent.models import Conversation
from support_agent.agent.services.escalation import add_note
from tests.support.harness import assert_ok, build_line, build_refund_call, run_concurrently
from tests.support.model import ScriptedError, build_tool_use


def get_page_text(response, status=200):
    assert response.status_code == status
    return unescape(response.content.decode())


def test_the_timeline_describes_each_event_of_a_refund_in_order(harness, auditor):
    order = harness.create_order(build_line("desk", 45000))
    chat = harness.start_chat(order)
    harness.approve_and_execute(chat.propose_and_confirm(build_refund_call(order, 45000)))

    page = get_page_text(auditor.get(f"/audit/conversations/{chat.id}/"))

    expected_sentences = [
        "The customer wrote",
        "The model asked for issue_refund",
        "At proposal, the rules needed one approval",
        "policy version 1",
        "The model proposed the refund ($450.00)",
        "The customer confirmed the request",
        "sam approved the request",
        f"The provider described payment {order['payments'][0]['reference']}",
        "Reference: re_",
        "$450.00 has been refunded",
    ]
    offsets = [page.index(sentence) for sentence in expected_sentences]
    assert offsets == sorted(offsets)
    assert Conversation.objects.get().prompt.system in page


def test_the_model_call_page_shows_the_messages_that_were_sent(harness, auditor):
    order = harness.create_order()
    chat = harness.start_chat(order)
    chat.run_turn(
        "Where is it?",
        build_tool_use("list_orders"),
        lambda: run_concurrently(lambda: chat.post_message("Hello?")) and "It has arrived.",
    )
    harness.run_due_jobs()

    calls = Entry.objects.filter(kind="model_call").order_by("seq")
    pages = [auditor.get(f"/audit/conversations/{chat.id}/calls/{call.seq}/") for call in calls]

    assert len(pages) == 3
    assert [page.context["history"] for page in pages] == [request["messages"] for request in harness.model.requests]


def test_the_timeline_describes_tool_errors_rejections_model_failures_and_notes(harness, auditor):
    order = harness.create_order(build_line("desk", 45000))
    chat = harness.start_chat(order)
    chat.call_tool(build_tool_use("get_order", order_id="nope"))
    assert_ok(harness.sam.submit_decision("reject", chat.propose_and_confirm(build_refund_call(order, 45000))))
    chat.run_turn("Hello?", ScriptedError(400))
    add_note(Conversation.objects.get(), harness.sam.user, "Rang them.")

    page = get_page_text(auditor.get(f"/audit/conversations/{chat.id}/"))

    assert "The call to get_order was refused" in page
    assert "sam rejected the request" in page
    assert "The call to the model failed" in page
    assert "sam left a note for staff" in page


@pytest.mark.parametrize("kind", ["gift_wrapping", "verdict", "message", "tool_call", "provider_call", "action"])
def test_an_entry_of_an_unknown_kind_or_schema_is_rendered(harness, auditor, kind):
    chain = UUID(int=7)
    record_entry(kind, actor="elf", chain=chain, outcome="tied", data={"ribbon": "red"})

    assert '"ribbon": "red"' in get_page_text(auditor.get(f"/audit/conversations/{chain}/"))
    assert "tied" in get_page_text(auditor.get("/audit/", {"kind": kind}))


def test_untrusted_text_is_escaped_on_every_page(harness, auditor):
    markup = '<img src="https://example.org/a.png"> ![x](https://example.org/b.png)'
    chat = harness.start_chat(harness.create_order(note=markup))
    chat.run_turn(markup, build_tool_use("get_order", order_id=markup), markup)
    Conversation.objects.get().add_message("assistant", "half \ud83d a pair", actor="model")
    last_call_seq = Entry.objects.filter(kind="model_call").latest("seq").seq

    for path in ("", f"conversations/{chat.id}/", f"conversations/{chat.id}/calls/{last_call_seq}/"):
        html = auditor.get(f"/audit/{path}").content.decode()
        assert "example.org/a.png" in html
        assert "<img" not in html
    assert json.loads(harness.auditor.get("/journal").content)["results"][-1]["data"]["text"] == "half \ud83d a pair"


def test_a_link_to_an_entry_opens_the_timeline_page_that_contains_it(harness, auditor):
    chain = UUID(int=7)
    with journal_transaction():
        for _ in range(320):
            record_entry("tick", actor="system", chain=chain)

    first_page, second_page = (
        get_page_text(auditor.get(f"/audit/conversations/{chain}/?start={seq}")) for seq in (300, 310)
    )

    assert (first_page.count('<li id="entry-'), second_page.count('<li id="entry-')) == (300, 20)
    assert 'id="entry-310"' in second_page


def test_staff_read_and_only_auditors_and_admins_export(harness, create_staff_client):
    def get_status_codes(client, *paths):
        return {client.get(f"/audit/{path}").status_code for path in paths}

    pages = ("", "money/", "integrity/")
    exports = ("journal.csv", "journal.jsonl", "money.csv")
    assert get_status_codes(Client(), *pages, *exports) == {302}
    assert get_status_codes(create_staff_client(harness.shop), *pages, *exports) == {403}
    assert get_status_codes(create_staff_client(harness.sam), *pages) == {200}
    assert get_status_codes(create_staff_client(harness.sam), *exports) == {403}
    assert get_status_codes(create_staff_client(harness.admin), *pages, *exports) == {200}
    assert [harness.sam.get(path).status_code for path in ("/journal", "/journal.csv")] == [200, 403]
    assert harness.start_chat(harness.create_order()).get("/journal").status_code == 403


def test_an_invalid_filter_keeps_the_form_values_and_names_the_cause(auditor):
    page = get_page_text(auditor.get("/audit/", {"tz": "Mars/Olympus", "order": "A-1"}), 400)
    assert "is not a time zone" in page
    assert 'value="A-1"' in page
    assert "is after" in get_page_text(auditor.get("/audit/money/", {"from": "2027-02-01", "to": "2027-01-01"}), 400)
    assert auditor.get(f"/audit/conversations/{UUID(int=7)}/").status_code == 404


def test_verification_is_queued_once_and_run_by_a_worker(harness, auditor):
    harness.start_chat(harness.create_order()).run_turn("Hello")
    for _ in range(2):
        assert "Checking every entry" in get_page_text(auditor.post("/audit/integrity/verify/", follow=True))

    process_verification(Verification.objects.get().pk)

    assert "The log is intact" in get_page_text(auditor.get("/audit/integrity/"))
    assert Entry.objects.values_list("actor", "outcome").get(kind="verification") == ("staff:aud", "intact")
