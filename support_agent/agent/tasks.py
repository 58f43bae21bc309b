from uuid import UUID

from celery import shared_task

from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import list_due_ids
from approvals.jobs.schedule import sweep_task
from support_agent.agent.models import Conversation
from support_agent.agent.services.conversations import TURN_TASK
from support_agent.agent.services.turns import run_turn


@shared_task
def process_turn(conversation_id: str) -> None:
    run_turn(UUID(conversation_id))


@sweep_task
def sweep_conversations() -> None:
    for conversation_id in list_due_ids(Conversation):
        enqueue_on_commit(TURN_TASK, conversation_id)
