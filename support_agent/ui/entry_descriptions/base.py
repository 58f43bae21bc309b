from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from approvals.journal.models import Entry
from support_agent.ui.labels import ACTOR_LABELS, get_actor_label


@dataclass(frozen=True)
class EntryDescription:
    headline: str
    # Verbatim text from the entry, and its caption.
    quote: str = ""
    quote_label: str = ""
    notes: Sequence[str] = ()


type Details = dict[str, Any]
type EntryDescriber = Callable[[Entry, Details], EntryDescription]


def get_entry_actor_label(entry: Entry) -> str:
    return get_actor_label(entry.actor)


def build_staff_notes(entry: Entry) -> list[str]:
    return [] if entry.actor in ACTOR_LABELS else [f"Prompted by {get_entry_actor_label(entry)}."]
