"""The staff view of a conversation: the customer's transcript, merged by `seq` with the internal entries."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from approvals.journal.models import Entry
from support_agent.agent.llm.reply_check import WITHHELD_KIND
from support_agent.agent.models import Conversation
from support_agent.agent.selectors.transcript import ERASED_TEXT, build_transcript
from support_agent.dashboard.selectors.detail import NOTE_KIND, list_staff_entries
from support_agent.ui.labels import get_actor_label

SUMMARY_ROLE = "summary"
ROLE_LABELS = {"customer": "Customer", "assistant": "AI", "system": "Notice"}


@dataclass(frozen=True)
class ThreadLine:
    seq: int
    role: str
    author: str
    text: str
    at: datetime
    photo_id: str | None = None
    findings: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_internal(self) -> bool:
        return self.role in (NOTE_KIND, SUMMARY_ROLE, WITHHELD_KIND)


def build_staff_thread(conversation: Conversation) -> list[ThreadLine]:
    entries = list_staff_entries(conversation)
    authors_by_seq = {entry.seq: get_actor_label(entry.actor) for entry in entries}
    lines = [
        ThreadLine(
            seq=message.seq,
            role=message.role,
            author=ROLE_LABELS.get(message.role) or authors_by_seq.get(message.seq, "Staff"),
            text="" if message.photo else message.text,  # a photo's text is only a placeholder for the model
            at=message.at,
            photo_id=message.photo,
        )
        for message in build_transcript(conversation).messages
    ]
    lines += [_build_internal_line(entry) for entry in entries if entry.kind != "message"]
    return sorted(lines, key=lambda line: line.seq)


def _build_internal_line(entry: Entry) -> ThreadLine:
    details = entry.details
    if entry.kind == "tool_call":
        summary = details.get("arguments", {}).get("summary", ERASED_TEXT)
        return ThreadLine(entry.seq, SUMMARY_ROLE, "The AI's summary", summary, entry.at)
    author = f"Note by {get_actor_label(entry.actor)}" if entry.kind == NOTE_KIND else "Withheld reply"
    text = details.get("text", ERASED_TEXT)
    return ThreadLine(entry.seq, entry.kind, author, text, entry.at, findings=details.get("findings", []))
