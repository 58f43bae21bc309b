from typing import Any
from uuid import UUID

from approvals.db import sql
from approvals.models import Action
from approvals.selectors import has_open_follow_up
from approvals.services.follow_ups import ESCALATION_FOLLOW_UP
from approvals.states import State
from support_agent.agent.models import Conversation
from support_agent.shop.models import Customer


def is_escalated(conversation: Conversation) -> bool:
    return has_open_follow_up(ESCALATION_FOLLOW_UP, conversation.pk)


def find_conversation(conversation_id: UUID) -> Conversation | None:
    return sql.select_first_row(Conversation, "id = %s", conversation_id)


def lock_conversation(conversation_id: UUID) -> Conversation:
    """Returns the current row, locked until the transaction ends."""
    return sql.get_row(Conversation, conversation_id, lock=True)


def list_recent_conversations(customer: Customer, limit: int) -> list[Any]:
    """Returns dicts with `id` and `created_at`, newest first."""
    return list(customer.conversations.order_by("-created_at").values("id", "created_at")[:limit])


def find_unconfirmed_action(conversation: Conversation) -> Action | None:
    """Returns the newest action that awaits the customer's confirmation."""
    actions = Action.objects.filter(owner=conversation.customer_id, chain=conversation.pk)
    return actions.filter(state=State.AWAITING_CUSTOMER).order_by("created_at").last()


def is_prompt_stored(digest: str) -> bool:
    return bool(sql.execute_statement("SELECT 1 FROM agent_prompt WHERE digest = %s", digest))
