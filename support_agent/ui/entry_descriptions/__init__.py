"""Describes journal entries for staff. An unknown kind or outcome gets a generic description."""

from approvals.journal.models import Entry
from support_agent.ui.entry_descriptions.actions import ACTION_DESCRIBERS
from support_agent.ui.entry_descriptions.administration import ADMINISTRATION_DESCRIBERS
from support_agent.ui.entry_descriptions.base import EntryDescription
from support_agent.ui.entry_descriptions.conversations import CONVERSATION_DESCRIBERS
from support_agent.ui.labels import humanize_name

__all__ = ["EntryDescription", "describe_entry", "get_entry_tone"]

DESCRIBERS = CONVERSATION_DESCRIBERS | ACTION_DESCRIBERS | ADMINISTRATION_DESCRIBERS
OUTCOMES_BY_TONE = {
    "success": {"succeeded", "approved", "allow", "confirmed", "clean", "intact"},
    "warning": {"review", "awaiting_approval", "unknown", "unavailable", "withheld", "unsent", "discarded", "by_hand"},
    "error": {"failed", "rejected", "deny", "error", "differences", "broken", "undelivered"},
}
SCALAR_TYPES = (str, int, float)
MAX_GENERIC_FIELDS = 6


def describe_entry(entry: Entry) -> EntryDescription:
    try:
        return DESCRIBERS[entry.kind](entry, entry.details)
    except LookupError, TypeError, AttributeError:  # an extension's kind, or another release's schema
        return describe_unknown_entry(entry)


def describe_unknown_entry(entry: Entry) -> EntryDescription:
    details = entry.details
    headline = humanize_name(f"{entry.kind} {entry.outcome}".strip())
    fields = [f"{name}: {value}" for name, value in details.items() if name != "text" and type(value) in SCALAR_TYPES]
    note = " · ".join([f"By {entry.actor}", *fields[:MAX_GENERIC_FIELDS]])
    return EntryDescription(headline, str(details.get("text", "")), notes=[note])


def get_entry_tone(entry: Entry) -> str:
    if entry.outcome.isupper():  # an error code
        return "error"
    return next((tone for tone, outcomes in OUTCOMES_BY_TONE.items() if entry.outcome in outcomes), "")
