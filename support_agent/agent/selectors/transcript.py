"""The customer's view of the journal: messages, receipts and cards."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from approvals.journal.models import Entry
from approvals.models import Action
from approvals.selectors import list_chain_actions
from approvals.states import State
from support_agent.agent.models import Conversation
from support_agent.agent.selectors.entries import list_entries_after
from support_agent.tools.base import ReadTool
from support_agent.tools.registry import TOOLS

ERASED_TEXT = "[erased]"
TRANSCRIPT_ENTRY_KINDS = ("message", "action", "tool_call")


@dataclass(frozen=True)
class TranscriptMessage:
    seq: int
    role: str
    text: str
    at: datetime
    action: UUID | None
    photo: str | None
    outcome: str = ""
    client_id_hash: str = ""


@dataclass(frozen=True)
class Transcript:
    messages: list[TranscriptMessage]
    actions: list[Action]
    # For each action id, the `seq` of the last entry that showed its card. The card is rendered after that entry.
    card_seqs: dict[UUID, int]
    activity: str
    # The `seq` of the last entry covered. Pass it as `after` in the next call.
    seq: int = 0
    # The `seq` of the last new entry with the outcome ORDER_NOT_FOUND, or 0.
    not_found_seq: int = 0


def build_transcript(conversation: Conversation, *, after: int = 0) -> Transcript:
    """Returns the messages and card positions with `seq > after`, and the current state of every action."""
    # The entry at `after` is read again, because `activity` derives from the last entry even if it is not new.
    entries = list_entries_after(conversation.pk, after - 1, TRANSCRIPT_ENTRY_KINDS)
    new_entries = [entry for entry in entries if entry.seq > after]
    card_seqs = {entry.action: entry.seq for entry in new_entries if entry.action and _is_card_entry(entry)}
    actions = list_chain_actions(conversation.customer_id, conversation.pk) if card_seqs or after else []
    is_agent_active = conversation.is_busy and not conversation.taken_over_by_id
    return Transcript(
        messages=[_build_message(entry) for entry in new_entries if _is_message_entry(entry)],
        actions=[action for action in actions if after or action.pk in card_seqs],
        card_seqs=card_seqs,
        activity=_describe_activity(entries[-1]) if is_agent_active and entries else "",
        seq=entries[-1].seq if entries else after,
        not_found_seq=max((entry.seq for entry in new_entries if entry.outcome == "ORDER_NOT_FOUND"), default=0),
    )


def _is_card_entry(entry: Entry) -> bool:
    return entry.kind == "tool_call" or entry.outcome in (State.AWAITING_CUSTOMER, "card_again")


def _is_message_entry(entry: Entry) -> bool:
    if entry.kind == "action":
        return entry.outcome != State.AWAITING_CUSTOMER and bool(entry.content_digest)
    return entry.kind == "message"


def _build_message(entry: Entry) -> TranscriptMessage:
    details = entry.details
    return TranscriptMessage(
        seq=entry.seq,
        role=details.get("role", "system"),
        text=details.get("text", ERASED_TEXT),
        at=entry.at,
        action=entry.action,
        photo=details.get("photo"),
        outcome=entry.outcome,
        client_id_hash=details.get("client", ""),
    )


def _describe_activity(last_entry: Entry) -> str:
    if last_entry.kind != "tool_call":
        return "Reading your message" if last_entry.actor == "customer" else "Writing"
    tool = TOOLS.get(last_entry.tool)
    return tool.activity if isinstance(tool, ReadTool) else "Writing"
