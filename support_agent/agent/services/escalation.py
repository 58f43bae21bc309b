"""Escalation to staff, and staff writes to a conversation. Nothing here calls the model."""

from django.utils import timezone

from approvals.db import sql
from approvals.exceptions import Conflict
from approvals.journal.services import journal_transaction
from approvals.models import Action
from approvals.services.follow_ups import ESCALATION_FOLLOW_UP, close_follow_up, open_follow_up
from approvals.services.votes import pause_expiry
from support_agent.agent.masking import mask_card_numbers
from support_agent.agent.models import Conversation
from support_agent.agent.selectors.conversations import lock_conversation
from support_agent.policy.opening_hours import describe_reply_time
from support_agent.policy.selectors import get_current_policy
from support_agent.staff.models import User


def escalate_conversation(conversation: Conversation, summary: str, *, apology: str = "") -> None:
    """The model keeps replying until a staff user takes over."""
    with journal_transaction():
        reference = open_follow_up(ESCALATION_FOLLOW_UP, conversation.pk, summary, chain=conversation.pk).reference
        reply_time = describe_reply_time(get_current_policy().policy, timezone.now())
        text = f"{apology} A person has been called (reference {reference}). {reply_time}"
        conversation.add_message("system", text.strip(), actor="system")


def take_over_conversation(conversation: Conversation, user: User) -> None:
    """Stops model replies. The reply to a model call in progress is journaled but not published."""
    with journal_transaction():
        conversation = _lock_unless_erased(conversation)
        if conversation.taken_over_by_id == user.pk:
            return
        sql.update_row(conversation, {"taken_over_by_id": user.pk})
        open_follow_up(ESCALATION_FOLLOW_UP, conversation.pk, "Staff took over this chat.", chain=conversation.pk)
        conversation.add_message(
            "system", "A member of the team has joined the chat.", actor=user.actor, outcome="taken_over"
        )


def hand_back_conversation(conversation: Conversation, user: User) -> None:
    """Also closes the escalation follow-up, whether or not the conversation was taken over."""
    with journal_transaction():
        conversation = lock_conversation(conversation.pk)
        if conversation.taken_over_by_id:
            sql.update_row(conversation, {"taken_over_by_id": None})
            conversation.add_message(
                "system", "You are chatting with the AI again.", actor=user.actor, outcome="handed_back"
            )
        close_follow_up(ESCALATION_FOLLOW_UP, conversation.pk, actor=user.actor)


def add_staff_message(conversation: Conversation, user: User, text: str) -> None:
    with journal_transaction():
        _lock_unless_erased(conversation).add_message("staff", mask_card_numbers(text), actor=user.actor)


def ask_customer(action: Action, user: User, question: str) -> None:
    """Pauses the expiry of `action` until the customer's next message."""
    with journal_transaction():
        conversation = _lock_unless_erased(Conversation.objects.get(pk=action.chain))
        pause_expiry(action, user)
        sql.update_row(conversation, {"awaits_answer": True})
        conversation.add_message(
            "staff", mask_card_numbers(question), actor=user.actor, action=action.pk, subject=action.subject
        )


def add_note(conversation: Conversation, user: User, text: str, action: Action | None = None) -> None:
    """A note is visible only to staff, never to the customer or the model."""
    with journal_transaction():
        content = {"text": mask_card_numbers(text)}
        conversation = _lock_unless_erased(conversation)
        conversation.record_entry("note", actor=user.actor, content=content, action=action and action.pk)


def _lock_unless_erased(conversation: Conversation) -> Conversation:
    conversation = lock_conversation(conversation.pk)
    if conversation.customer.erased_at:
        raise Conflict("This customer has been erased, so nothing more can be written about them.")
    return conversation
