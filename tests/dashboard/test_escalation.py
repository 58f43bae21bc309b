from approvals.journal.models import Entry
from approvals.models import Action
from support_agent.agent.models import Conversation
from support_agent.agent.services.escalation import take_over_conversation
from tests.support.harness import assert_ok
from tests.support.model import build_tool_use


def test_the_escalation_summary_is_shown_to_staff_as_unverified(harness, sam):
    chat = harness.start_chat(harness.create_order())
    chat.call_tool(build_tool_use("escalate_to_human", summary="They say that a manager promised a voucher."))

    [follow_up_url] = sam.list_row_urls(tab="attention")
    claims = sam.get_text(follow_up_url, "claims")
    assert "Unverified The AI's summary They say that a manager promised a voucher." in claims

    sam.submit_form(follow_up_url, "hand_back")
    assert (sam.list_row_urls(tab="attention"), chat.get_conversation()["needs_human"]) == ([], False)


def test_the_model_is_not_called_between_takeover_and_hand_back(harness, sam):
    chat = harness.start_chat(harness.create_order())
    sam.submit_form(chat, "take_over")
    sam.submit_form(chat, "take_over")
    chat.run_turn("Hello?", "This must not be said.")
    sam.submit_form(chat, "write", text="Sam here.\r\nHow can I help?")
    assert (harness.model.requests, chat.get_messages("staff")) == ([], ["Sam here.\nHow can I help?"])
    assert (len(chat.get_messages("system")), harness.get_open_follow_up_kinds()) == (1, ["person"])

    sam.submit_form(chat, "hand_back")
    chat.run_turn("Thanks", "You are welcome.")

    assert (chat.get_messages("assistant"), harness.get_open_follow_up_kinds()) == (["You are welcome."], [])
    assert "<staff>Sam here." in str(harness.model.requests[-1]["messages"])


def test_a_reply_that_arrives_after_the_takeover_is_logged_and_not_sent(harness):
    chat = harness.start_chat(harness.create_order())
    staff = harness.sam.user

    def take_over_and_reply():
        take_over_conversation(Conversation.objects.get(), staff)
        return "Too late."

    chat.run_turn("Hello", take_over_and_reply)

    assert chat.get_messages("assistant") == []
    assert "Too late." in Entry.objects.get(kind="model_call").content


def test_another_supervisor_sees_the_takeover_and_can_take_over(harness, sam, sue):
    chat = harness.start_chat(harness.create_order())
    sam.submit_form(chat, "take_over")
    assert "sam has the chat" in sue.get_text(chat, "customer")

    sue.submit_form(chat, "take_over")
    assert "sue has the chat" in sam.get_text(chat, "customer")


def test_a_question_pauses_the_expiry_until_the_customer_answers(harness, sam, refund_factory):
    order, chat, action = refund_factory()
    deadline = Action.objects.get().expires_at
    sam.submit_form(action, "ask", question="Did a neighbour take it in?")
    sam.submit_form(action, "ask", question="Or the porter?")
    assert chat.get_messages("staff") == ["Did a neighbour take it in?", "Or the porter?"]

    with harness.travel_forward(days=4):
        harness.run_due_jobs()
        assert "Question sent" in sam.get_text(element_id="rows")
        chat.token = harness.start_chat(order).token
        chat.run_turn("No, I have asked them all.")
        assert "No, I have asked them all." in sam.get_text(action, "claims")

    resumed_action = Action.objects.get()
    assert (resumed_action.state, resumed_action.paused_at) == ("awaiting_approval", None)
    assert (resumed_action.expires_at - deadline).days == 4


def test_a_question_about_a_decided_action_is_not_sent(harness, sam, refund_factory):
    _, chat, action = refund_factory()
    assert_ok(harness.sue.submit_decision("approve", action))

    assert "sue approved it" in sam.submit_expecting_error(action, "ask", question="Are you sure?")
    assert chat.get_messages("staff") == []


def test_a_note_is_visible_only_to_staff(harness, sam, sue, refund_factory):
    _, chat, action = refund_factory()
    sam.submit_form(action, "note", text="Third claim this year.")
    chat.run_turn("Any news?")

    assert "Note by sam · not shown to the customer" in sue.get_text(action, "conversation")
    assert "Third claim this year." in sue.get_text(chat, "conversation")
    assert "Third claim" not in str([chat.get_conversation(), harness.model.requests])
    assert "The customer and the AI never do" in sam.get_text(action, "note")


def test_a_card_number_in_staff_input_is_not_stored(sam, refund_factory):
    _, _, action = refund_factory()
    for form_name, field in (("note", "text"), ("write", "text"), ("ask", "question"), ("reject", "reason")):
        sam.submit_form(action, form_name, **{field: "The card 4242 4242 4242 4242"})

    assert "4242 4242 4242" not in str([list(Entry.objects.values()), list(Action.objects.values())])
