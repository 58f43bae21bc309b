"""The conditional write on a message's hot path."""

from datetime import datetime
from uuid import UUID

from approvals.db import sql


def increment_message_count(conversation_id: UUID, due_at: datetime | None) -> bool:
    """Also clears `awaits_answer` and sets `due_at`. Returns False, and writes nothing, if the customer is erased.

    A message that waited for the conversation's lock during an erasure must not store the customer's text again.
    """
    statement = """
        UPDATE agent_conversation SET customer_messages = customer_messages + 1, awaits_answer = FALSE, due_at = %s
        WHERE id = %s AND (SELECT erased_at FROM shop_customer WHERE id = customer_id) IS NULL RETURNING 1"""
    return bool(sql.execute_statement(statement, due_at, conversation_id))
