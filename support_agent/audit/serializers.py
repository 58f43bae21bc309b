"""The journal API's responses. The class names are OpenAPI component names."""

from datetime import datetime
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field

from approvals.journal.models import Entry


class EntryView(BaseModel):
    id: int
    conversation: UUID | None
    seq: int = Field(description="Its place in its conversation, or among the entries that belong to none.")
    at: datetime
    kind: str
    actor: str
    customer: int | None
    order: str
    action: UUID | None
    tool: str
    outcome: str
    erased: bool = Field(description="Whether personal content has been removed from `data`.")
    data: dict[str, Any]


class JournalPage(BaseModel):
    results: list[EntryView]
    next: str | None = Field(description="The URL of the next page.")
    time_zone: str


def serialize_entry(entry: Entry, zone: ZoneInfo) -> dict[str, Any]:
    copied_fields = {name: getattr(entry, name) for name in EntryView.model_fields if hasattr(entry, name)}
    return copied_fields | {
        "at": entry.at.astimezone(zone).isoformat(),
        "customer": entry.owner,
        "order": entry.subject,
        "erased": entry.is_erased,
        "data": entry.details,
    }
