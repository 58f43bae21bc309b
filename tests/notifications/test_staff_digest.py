import smtplib
import threading
from uuid import UUID

import pytest
from django.core.mail.backends.locmem import EmailBackend

from approvals.journal.models import Entry
from approvals.models import Action
from approvals.services.follow_ups import (
    ESCALATION_FOLLOW_UP,
    FAILED_STEP_FOLLOW_UP,
    MANUAL_STEP_FOLLOW_UP,
    STUCK_ACTION_FOLLOW_UP,
    open_follow_up,
)
from support_agent.agent.models import Conversation
from support_agent.agent.services.conversations import request_escalation
from support_agent.agent.services.escalation import ask_customer, take_over_conversation
from support_agent.notifications.models import Notice, Outbox
from support_agent.notifications.services.delivery import MAX_DELIVERY_ATTEMPTS, send_due_notifications
from support_agent.notifications.tasks import send_mail, send_to_slack, sweep_journal
from tests.support.harness import assert_ok, build_line, build_refund_call, run_concurrently


@pytest.fixture(autouse=True)
def supervisor(harness):
    return harness.create_user("bea", "supervisor", email="bea@shop.example")


def create_awaiting_action(harness, **order_fields):
    order = harness.create_order(build_line("desk", 45000), **order_fields)
    return harness.start_chat(order).propose_and_confirm(build_refund_call(order, 45000))


def test_approvers_and_slack_are_notified_once_of_an_action_awaiting_approval(harness, sent_emails, slack, run_sweep):
    harness.create_user("ann", "admin", email="ann@shop.example")
    harness.create_user("al", "auditor", email="al@shop.example")
    harness.create_user("gone", "supervisor", email="gone@shop.example", is_active=False)
    harness.create_user("quiet", "supervisor")
    action = create_awaiting_action(harness, number="T-1")

    run_concurrently(sweep_journal, sweep_journal)
    run_concurrently(*[lambda: send_due_notifications("staff", "slack")] * 2)
    run_sweep(minutes=5)

    link = f"https://help.example.org/dashboard/requests/{action['id']}/"
    assert sorted(message.to for message in sent_emails) == [["ann@shop.example"], ["bea@shop.example"]]
    assert sent_emails[0].subject == "Waiting for a decision: refund request ($450.00) for order T-1"
    assert link in sent_emails[0].body
    assert [link in str(message) for message in slack.messages] == [True]
    assert not Outbox.objects.exists()


def test_an_expiring_action_gets_one_reminder_unless_its_expiry_is_paused(harness, supervisor, sent_emails, run_sweep):
    create_awaiting_action(harness, number="T-1")
    ask_customer(Action.objects.get(pk=create_awaiting_action(harness)["id"]), supervisor.user, "Which leg is broken?")

    for hours in (0, 53, 55.5, 60):
        run_sweep(hours=hours)

    assert [message.subject for message in sent_emails if message.to == ["bea@shop.example"]] == [
        "2 things need a supervisor",
        "Expires in 16 hours: refund request ($450.00) for order T-1",
    ]


def test_an_escalation_links_to_the_conversation_and_a_takeover_is_omitted(harness, supervisor, slack, run_sweep):
    escalated = Conversation.objects.get(pk=harness.start_chat(harness.create_order()).id)
    taken_over = Conversation.objects.get(pk=harness.start_chat(harness.create_order()).id)
    request_escalation(escalated)
    take_over_conversation(taken_over, supervisor.user)

    run_sweep()

    [message] = slack.messages
    assert message["text"] == "1 thing needs a supervisor"
    assert f"/dashboard/chats/{escalated.pk}/" in str(message)


@pytest.mark.parametrize(
    ("kind", "label"),
    [(FAILED_STEP_FOLLOW_UP, "Failed"), (STUCK_ACTION_FOLLOW_UP, "Stuck"), (MANUAL_STEP_FOLLOW_UP, "To be done")],
)
def test_a_failed_stuck_or_manual_follow_up_is_reported(harness, sent_emails, run_sweep, kind, label):
    order = harness.create_order()
    action = Action.objects.get(pk=harness.start_chat(order).propose_and_confirm(build_refund_call(order, 7900))["id"])
    open_follow_up(kind, action.pk, "Look at this.", action=action)

    run_sweep()

    [message] = sent_emails
    assert message.subject.startswith(label)
    assert f"/requests/{action.pk}/" in message.body


def test_a_follow_up_without_an_action_is_reported_unless_its_kind_is_silent(harness, sent_emails, run_sweep):
    follow_up = open_follow_up("reconcile", "1", "Our records differed.")
    open_follow_up("withheld", "2", "A reply was withheld.")

    run_sweep()

    [message] = sent_emails
    assert message.subject == f"Needs attention ({follow_up.reference})"
    assert f"/follow-ups/{follow_up.pk}/" in message.body


def test_external_text_is_escaped_and_slack_receives_no_personal_data(harness, sent_emails, slack, run_sweep):
    create_awaiting_action(harness, number="<!channel> *1*\nBcc: x@example.org", email="ada@example.org")

    run_sweep()

    section = slack.messages[0]["blocks"][1]["text"]
    assert (section["type"], "&lt;!channel&gt; *1*" in section["text"]) == ("plain_text", True)
    assert not any(text in str(slack.messages) for text in ("ada@", "Byron", "Mill Lane", "Could you help", "<!"))
    assert (sent_emails[0].message()["Bcc"], sent_emails[0].recipients()) == (None, ["bea@shop.example"])


def test_enabling_notifications_skips_old_entries(harness, settings, sent_emails, run_sweep):
    settings.IS_MAIL_CONFIGURED = False
    create_awaiting_action(harness)
    run_sweep()

    settings.IS_MAIL_CONFIGURED = True
    run_sweep(hours=1)

    assert sent_emails == []


def test_after_an_outage_one_message_lists_what_is_still_open(harness, slack, run_sweep):
    slack.responses = [(500, "rollup_error"), None]
    approved_action = create_awaiting_action(harness)
    run_sweep()
    chains = [UUID(int=index + 1) for index in range(30)]
    for chain in chains:
        open_follow_up(ESCALATION_FOLLOW_UP, chain, "Asked.", chain=chain)
    run_sweep(minutes=1)
    assert_ok(harness.sam.submit_decision("approve", approved_action))

    run_sweep(minutes=2)

    [message] = slack.messages
    assert (slack.request_count, message["text"]) == (3, "30 things need a supervisor")
    assert "And 10 more" in str(message)
    assert approved_action["id"] not in str(message)


def test_slack_retry_after_is_respected(harness, slack, run_sweep):
    slack.responses = [(429, "rate_limited", ("Retry-After", 300))]
    create_awaiting_action(harness)

    run_sweep()
    run_sweep(minutes=4)
    assert slack.request_count == 1
    run_sweep(minutes=6)

    assert len(slack.messages) == 1


@pytest.mark.parametrize(("status", "expected_requests"), [(503, MAX_DELIVERY_ATTEMPTS), (404, 1)])
def test_retries_are_limited_and_the_failure_is_journaled_without_logging_the_webhook_url(
    harness, slack, run_sweep, caplog, status, expected_requests
):
    slack.responses = [(status, "no")] * 50
    create_awaiting_action(harness)

    for hour in range(25):
        run_sweep(minutes=61 * hour)

    assert (slack.request_count, Notice.objects.count()) == (expected_requests, 0)
    assert Entry.objects.get(kind="notice", outcome="undelivered").details["problem"] == f"Slack answered {status}"
    assert "secret" not in caplog.text


def test_a_rejected_recipient_neither_delays_nor_duplicates_other_emails(harness, sent_emails, run_sweep, monkeypatch):
    harness.create_user("ann", "admin", email="ann@shop.example")
    original_send = EmailBackend.send_messages
    smtp_error_codes = [451]

    def send_with_greylisting(backend, messages):
        if messages[0].to == ["bea@shop.example"] and smtp_error_codes:
            raise smtplib.SMTPRecipientsRefused({"bea@shop.example": (smtp_error_codes.pop(), b"Try later")})
        return original_send(backend, messages)

    monkeypatch.setattr(EmailBackend, "send_messages", send_with_greylisting)
    create_awaiting_action(harness)

    run_sweep()
    run_sweep(minutes=1)

    assert [message.to for message in sent_emails] == [["ann@shop.example"], ["bea@shop.example"]]


def test_a_hanging_mail_server_blocks_one_thread_and_no_refund(harness, sent_emails, slack, monkeypatch):
    harness.create_user("ann", "admin", email="ann@shop.example")
    calls = []
    blocked = threading.Event()
    released = threading.Event()

    def block_until_released(backend, messages):
        calls.append(messages)
        blocked.set()
        released.wait(20)

    monkeypatch.setattr(EmailBackend, "send_messages", block_until_released)
    action = create_awaiting_action(harness)
    sweep_journal()

    def work_while_blocked():
        blocked.wait(20)
        send_mail()
        send_to_slack()
        result = len(calls), len(slack.messages), harness.approve_and_execute(action)
        released.set()
        return result

    assert run_concurrently(send_mail, work_while_blocked)[1] == (1, 1, "succeeded")
