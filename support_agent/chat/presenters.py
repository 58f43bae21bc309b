"""Renders a transcript for the chat page: HTML for the new messages, and for every card in its current state."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.template.loader import render_to_string

from approvals.models import Action, Origin
from approvals.states import UNSENT_STATES, State
from approvals.steps import StepStatus
from support_agent.agent.models import Conversation
from support_agent.agent.selectors.conversations import is_escalated
from support_agent.agent.selectors.transcript import build_transcript
from support_agent.agent.services.conversations import hash_client_id
from support_agent.server.events import build_stream_url
from support_agent.tools.services.offers import is_renewable
from support_agent.ui.labels import get_tool_label


@dataclass(frozen=True)
class Card:
    action: Action
    # The card's position in the thread, or None if the position is unchanged.
    seq: int | None
    is_renewed: bool

    @property
    def title(self) -> str:
        return get_tool_label(self.action.tool)

    @property
    def status(self) -> str:
        return "Waiting for you" if self.can_confirm else self.action.get_state_display()

    @property
    def is_unsent(self) -> bool:
        return self.action.state in UNSENT_STATES

    @property
    def has_manual_step(self) -> bool:
        return any(step.progress == StepStatus.MANUAL for step in self.action.steps)

    @property
    def can_confirm(self) -> bool:
        return self.action.state == State.AWAITING_CUSTOMER

    @property
    def can_withdraw(self) -> bool:
        """False for a return refund: one accidental tap would cost the customer both the goods and the money."""
        return self.is_unsent and self.action.origin != Origin.RETURN_REFUND

    @property
    def can_renew(self) -> bool:
        return is_renewable(self.action) and not self.is_renewed


def build_thread_update(conversation: Conversation, *, after: int, unsent_ids: Collection[str]) -> dict[str, Any]:
    """`unsent_ids` are the client ids of messages that the page displays optimistically, before they are stored."""
    transcript = build_transcript(conversation, after=after)
    parent_ids = {action.parent_id for action in transcript.actions}
    cards = [
        Card(action, seq=transcript.card_seqs.get(action.pk), is_renewed=action.pk in parent_ids)
        for action in transcript.actions
    ]
    stored_hashes = {message.client_id_hash for message in transcript.messages}
    return {
        "html": render_to_string("chat/thread.html", {"messages": transcript.messages, "cards": cards}).strip(),
        "seq": transcript.seq,
        "read_seq": conversation.read_seq,
        "not_found_seq": transcript.not_found_seq,
        "arrived": [client_id for client_id in unsent_ids if hash_client_id(client_id) in stored_hashes],
        "activity": transcript.activity,
        "person": _get_escalation_status(conversation),
        "live_url": build_stream_url(conversation.customer_id),
    }


def _get_escalation_status(conversation: Conversation) -> str:
    if conversation.taken_over_by_id:
        return "joined"
    return "called" if is_escalated(conversation) else ""
