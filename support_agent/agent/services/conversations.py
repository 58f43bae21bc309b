"""The customer's writes to a conversation: start it, add a message, request an escalation, mark it read."""

import hashlib
import re
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from approvals.db import sql
from approvals.exceptions import Conflict
from approvals.jobs.broker import enqueue_on_commit
from approvals.journal.models import Chain
from approvals.journal.services import journal_transaction
from approvals.models import Action
from approvals.services.votes import resume_expiry
from support_agent.agent.db import increment_message_count
from support_agent.agent.masking import mask_card_numbers
from support_agent.agent.models import Conversation
from support_agent.agent.selectors.conversations import find_unconfirmed_action, is_escalated, lock_conversation
from support_agent.agent.selectors.entries import has_message_with_data
from support_agent.agent.services.escalation import escalate_conversation
from support_agent.agent.services.order_prefetch import prefetch_mentioned_orders
from support_agent.core.rate_limits import DAY, enforce_rate_limit
from support_agent.shop.models import Customer

TURN_TASK = "support_agent.agent.tasks.process_turn"
NEEDS_REPLY_OUTCOME = "needs_reply"  # the journal outcome of a customer message that the model must answer
MAX_MESSAGES_PER_CONVERSATION = 200
# Guests are unauthenticated, so their model cost is limited both per guest and globally.
MAX_CONVERSATIONS_PER_GUEST = 3
MAX_GUEST_MESSAGES = 20
MAX_GUEST_MESSAGES_PER_DAY = 1000
PRESS_CONFIRM_MESSAGE = "Nothing is sent until you press Confirm on the card. Typing in the chat cannot confirm it."
AFFIRMATION_PATTERN = re.compile(
    r"(?:\W*(?:yes|yeah|yep|yup|y|ok|okay|sure|please|thanks|i confirm|confirm(?:ed| it)?|go ahead|do it|proceed|"
    r"s[ií]|sim|ja|oui|vale|d'accord|はい|👍)(?!\w))+\W*",
    re.IGNORECASE,
)
CONVERSATION_CLOSED_MESSAGE = "This chat has been closed."


def start_conversation(customer: Customer) -> Conversation:
    conversation = Conversation(customer=customer, is_guest=customer.email is None)
    with journal_transaction():
        _enforce_per_minute_limit(f"chats:{customer.pk}", "new chats")
        if conversation.is_guest:
            error_message = "Please verify your email to start another chat."
            enforce_rate_limit(f"guest-chats:{customer.pk}", MAX_CONVERSATIONS_PER_GUEST, DAY, error_message)
        sql.insert_rows([conversation])
    return conversation


def add_customer_message(
    conversation: Conversation, text: str, client_id: str, *, photo_id: UUID | None = None
) -> None:
    """Stores a message and schedules a turn, in one transaction. Idempotent for a given `client_id`."""
    data = {"client": hash_client_id(client_id)} | ({"photo": str(photo_id)} if photo_id else {})
    with journal_transaction():
        conversation = lock_conversation(conversation.pk)
        if conversation.customer_messages and _is_duplicate_message(conversation, data):
            return
        if conversation.customer_messages >= MAX_MESSAGES_PER_CONVERSATION:
            raise Conflict(
                f"This chat has reached its limit of {MAX_MESSAGES_PER_CONVERSATION} messages. Please start a new one."
            )
        if conversation.awaits_answer:
            for action in Action.objects.filter(owner=conversation.customer_id, paused_at__isnull=False):
                if action.chain == conversation.pk:
                    resume_expiry(action)
        _enforce_per_minute_limit(f"messages:{conversation.customer_id}", "messages")
        if conversation.is_guest and not conversation.taken_over_by_id:
            _enforce_guest_message_limits(conversation)

        affirmation = AFFIRMATION_PATTERN.match(text)
        unconfirmed_action = find_unconfirmed_action(conversation) if affirmation else None
        is_typed_confirmation = unconfirmed_action and affirmation and affirmation[0] == text
        needs_reply = not (conversation.taken_over_by_id or is_typed_confirmation)
        outcome = NEEDS_REPLY_OUTCOME if needs_reply else ""
        conversation.add_message("customer", mask_card_numbers(text), actor="customer", data=data, outcome=outcome)
        if unconfirmed_action:
            conversation.add_message(
                "system", PRESS_CONFIRM_MESSAGE, actor="system", action=unconfirmed_action.pk, outcome="card_again"
            )

        if needs_reply and not conversation.is_guest:
            prefetch_mentioned_orders(conversation, text)
        should_start_turn = needs_reply and not conversation.is_busy
        if not increment_message_count(conversation.pk, timezone.now() if should_start_turn else conversation.due_at):
            raise Conflict(CONVERSATION_CLOSED_MESSAGE)
        if should_start_turn:
            enqueue_on_commit(TURN_TASK, conversation.pk)


def request_escalation(conversation: Conversation) -> None:
    with journal_transaction():
        conversation = lock_conversation(conversation.pk)
        if conversation.customer.erased_at:
            raise Conflict(CONVERSATION_CLOSED_MESSAGE)
        if not is_escalated(conversation):
            escalate_conversation(conversation, "The customer asked for a person.")


def mark_read(conversation: Conversation, seq: int) -> None:
    """`read_seq` only increases, and is capped at the chain length so that later entries count as unread."""
    chain_length = Chain.objects.filter(pk=conversation.pk).values_list("length", flat=True).first() or 0
    seq = min(seq, chain_length)
    Conversation.objects.filter(pk=conversation.pk, read_seq__lt=seq).update(read_seq=seq)


def hash_client_id(client_id: str) -> str:
    """The journal stores only a hash, because the client chooses `client_id` and it may contain any text."""
    return hashlib.sha256(client_id.encode()).hexdigest()[:16]


def _enforce_per_minute_limit(key: str, plural_noun: str) -> None:
    limit = settings.MAX_MESSAGES_PER_MINUTE
    error_message = f"That is more than {limit} {plural_noun} in a minute. Please wait a moment."
    enforce_rate_limit(key, limit, timedelta(minutes=1), error_message)


def _enforce_guest_message_limits(conversation: Conversation) -> None:
    advice = "Please verify your email to go on, or ask for a person."
    if conversation.customer_messages >= MAX_GUEST_MESSAGES:
        raise Conflict(f"A guest can send {MAX_GUEST_MESSAGES} messages in a chat. {advice}")
    error_message = f"The chat is too busy for guests today. {advice}"
    enforce_rate_limit("guest-messages", MAX_GUEST_MESSAGES_PER_DAY, DAY, error_message)


def _is_duplicate_message(conversation: Conversation, data: dict[str, str]) -> bool:
    return has_message_with_data(conversation.pk, {"role": "customer", **data})
