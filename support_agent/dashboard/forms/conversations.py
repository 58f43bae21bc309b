"""Forms that act on a conversation: takeover, hand-back, replies and notes."""

from support_agent.agent.services.escalation import (
    add_note,
    add_staff_message,
    hand_back_conversation,
    take_over_conversation,
)
from support_agent.dashboard.forms.base import InboxForm
from support_agent.dashboard.forms.fields import CUSTOMER_VISIBLE_HELP, STAFF_ONLY_HELP, MaskedTextField


class TakeOverForm(InboxForm):
    operation = "take_over"
    label = "Take over"
    success_message = "The chat is yours, and the AI is silent."
    layout = "button"

    def run(self) -> None:
        take_over_conversation(self.conversation, self.staff)


class HandBackForm(InboxForm):
    operation = "hand_back"
    label = "Hand back to the AI"
    success_message = "The AI has the chat."
    layout = "button"

    def run(self) -> None:
        hand_back_conversation(self.conversation, self.staff)


class ReplyForm(InboxForm):
    operation = "write"
    label = "Reply"
    success_message = "Sent."
    shortcut = "m"
    tone = "primary"
    layout = "inline"
    submit_label = "Send to the customer"

    text = MaskedTextField("Message", CUSTOMER_VISIBLE_HELP, rows=2)

    def run(self) -> None:
        add_staff_message(self.conversation, self.staff, self.cleaned_data["text"])


class NoteForm(InboxForm):
    operation = "note"
    label = "Internal note"
    success_message = "Note added."
    shortcut = "n"
    layout = "inline"
    submit_label = "Add the note"

    text = MaskedTextField("Note", STAFF_ONLY_HELP, rows=2)

    def run(self) -> None:
        add_note(self.conversation, self.staff, self.cleaned_data["text"], self.detail.action)
