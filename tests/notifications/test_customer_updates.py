import pytest
from django.utils import timezone

from approvals.journal.models import Entry
from approvals.models import Action
from support_agent.agent.models import Conversation
from support_agent.agent.services.conversations import start_conversation
from support_agent.agent.services.escalation import add_note, add_staff_message
from support_agent.notifications.models import Notice, Outbox
from support_agent.shop.models import Customer
from support_agent.tools.services.offers import make_counter_offer
from tests.support.harness import build_line, build_refund_call


@pytest.fixture
def order(harness):
    return harness.create_order(build_line("desk", 45000), email="ada@example.org")


@pytest.fixture
def chat(harness, order):
    return harness.start_chat(order)


@pytest.fixture
def conversation(chat):
    return Conversation.objects.get(pk=chat.id)


def mark_all_read(conversation):
    entry_count = Entry.objects.filter(chain=conversation.pk).count()
    Conversation.objects.filter(pk=conversation.pk).update(read_seq=entry_count)


def test_an_unread_staff_message_and_outcome_are_sent_in_one_email(
    harness, order, chat, conversation, sent_emails, run_sweep
):
    harness.set_policy(shop_name="Desks &\nLamps")
    action = chat.propose_and_confirm(build_refund_call(order, 45000))
    mark_all_read(conversation)
    add_note(conversation, harness.sam.user, "Third claim this year.")
    add_staff_message(conversation, harness.sam.user, "Sorry about the desk & the <wait>.")
    harness.approve_and_execute(action)

    run_sweep(minutes=1)
    assert sent_emails == []
    for minutes in (3, 5, 60):
        run_sweep(minutes=minutes)

    [message] = sent_emails
    assert (message.to, message.subject) == (["ada@example.org"], "News on your support chat with Desks & Lamps")
    assert "A member of the team wrote:\nSorry about the desk & the <wait>.\n" in message.body
    assert "$450.00 has been refunded" in message.body
    assert f"https://help.example.org/chat/?conversation={chat.id}" in message.body
    assert "Third claim" not in message.body
    assert len(Entry.objects.get(chain=chat.id, kind="notice", outcome="emailed").details["about"]) == 2


def test_the_delay_starts_at_the_first_unread_entry_and_read_entries_are_omitted(
    harness, conversation, sent_emails, run_sweep
):
    add_staff_message(conversation, harness.sam.user, "First.")
    run_sweep()
    mark_all_read(conversation)
    with harness.travel_forward(seconds=110):
        add_staff_message(conversation, harness.sam.user, "Second.")

    run_sweep(seconds=130)
    assert sent_emails == []
    run_sweep(minutes=4)

    assert [("First." in message.body, "Second." in message.body) for message in sent_emails] == [(False, True)]


def test_a_counter_offer_email_asks_for_confirmation(harness, order, chat, sent_emails, run_sweep):
    action = Action.objects.get(pk=chat.propose_and_confirm(build_refund_call(order, 45000))["id"])
    make_counter_offer(
        action, action.digest, harness.sam.user, tool="issue_store_credit", amount_cents=20000, reason="Only a scratch."
    )

    run_sweep(minutes=3)

    for expected in ("Only a scratch.", "credit request ($200.00)", "press Confirm"):
        assert expected in sent_emails[0].body


def test_model_replies_and_unconfirmed_actions_are_not_emailed(harness, order, chat, sent_emails, run_sweep):
    action = chat.propose_action(build_refund_call(order, 45000))
    run_sweep()
    with harness.travel_forward(hours=2):
        harness.run_due_jobs()

    run_sweep(hours=3)

    assert (harness.get_state(action), sent_emails) == ("expired", [])


@pytest.mark.parametrize(
    "update_recipient",
    [
        lambda: Customer.objects.update(email=None, erased_at=timezone.now()),
        lambda: Conversation.objects.update(is_guest=True),
        lambda: Customer.objects.update(email="ada:eve@example.org"),
    ],
    ids=["erased", "guest", "address that parses as another recipient"],
)
def test_the_recipient_is_resolved_at_send_time(harness, conversation, sent_emails, run_sweep, update_recipient):
    add_staff_message(conversation, harness.sam.user, "Hello Ada.")
    run_sweep()
    stored = str([*Outbox.objects.values(), *Notice.objects.values()])
    assert (str(conversation.pk) in stored, "Ada" in stored, "ada@" in stored) == (True, False, False)

    update_recipient()
    run_sweep(minutes=3)

    assert (sent_emails, Notice.objects.count()) == ([], 0)


def test_a_guest_is_never_emailed(harness, sent_emails, run_sweep):
    add_staff_message(start_conversation(Customer.objects.create()), harness.sam.user, "Hello.")

    run_sweep(minutes=3)

    assert sent_emails == []


def test_entries_older_than_the_maximum_age_are_not_emailed(harness, conversation, sent_emails, run_sweep):
    run_sweep()
    add_staff_message(conversation, harness.sam.user, "Hello.")

    run_sweep(days=2)

    assert sent_emails == []
