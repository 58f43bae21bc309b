"""Template context for the log, timeline and model call pages."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from approvals.journal.models import Entry
from approvals.journal.selectors.search import EntryQuery, get_entry_page
from support_agent.agent.llm.history import build_model_messages
from support_agent.agent.models import Conversation
from support_agent.audit.filters import LogPageFilters, encode_cursor
from support_agent.audit.selectors import get_customers_by_id, get_facet_choices, list_history_entries
from support_agent.ui.entry_descriptions import EntryDescription, describe_entry, get_entry_tone

LOG_PAGE_SIZE = 50


class EntryRow(NamedTuple):
    entry: Entry
    description: EntryDescription
    tone: str


def build_entry_rows(entries: Iterable[Entry]) -> list[EntryRow]:
    return [EntryRow(entry, describe_entry(entry), get_entry_tone(entry)) for entry in entries]


def build_filter_form_context() -> dict[str, Any]:
    return {"choices": get_facet_choices()}


def build_log_context(filters: LogPageFilters) -> dict[str, Any]:
    query = filters.build_query()
    page = get_entry_page(query, filters.cursor, size=LOG_PAGE_SIZE, newest_first=True)
    customers = get_customers_by_id(page.entries)
    return {
        "rows": [(row, customers.get(row.entry.owner)) for row in build_entry_rows(page.entries)],
        "next_cursor": page.next and encode_cursor(page.next),
        "is_filtered": query != EntryQuery(),
        **build_filter_form_context(),
    }


def build_model_call_context(conversation: Conversation, model_call: Entry) -> dict[str, Any]:
    """Rebuilds the request's messages with the function that built the original, unless any entry has been erased."""
    entries = list_history_entries(model_call)
    history = [] if any(entry.is_erased for entry in entries) else build_model_messages(entries)
    return {"conversation": conversation, "call": model_call, "history": history}
