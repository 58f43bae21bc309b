from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from approvals.journal.models import FACET_COLUMNS, Entry
from approvals.journal.selectors.facets import list_facets
from approvals.journal.selectors.search import EntryQuery, get_entry_page
from approvals.models import Action
from support_agent.agent.llm.history import HISTORY_ENTRY_KINDS
from support_agent.agent.models import Conversation
from support_agent.shop.models import Customer
from support_agent.shop.selectors.movements import OpenItem, Period, iter_open_items

TIMELINE_PAGE_SIZE = 300
MAX_OPEN_ITEMS = 100


@dataclass(frozen=True)
class TimelinePage:
    entries: list[Entry]
    actions: list[Action]
    # A `seq` on the adjacent page, or None if there is no such page.
    previous_seq: int | None
    next_seq: int | None


@dataclass(frozen=True)
class OpenItemSummary:
    """`items` is truncated to `MAX_OPEN_ITEMS`. `total_count` and `cents_by_currency` include every item."""

    items: list[OpenItem]
    total_count: int
    cents_by_currency: list[tuple[str, int]]


def find_customer_id(email: str) -> int | None:
    return Customer.objects.filter(email=email).values_list("pk", flat=True).first()


def get_customers_by_id(entries: Iterable[Entry]) -> dict[int | None, Customer]:
    return Customer.objects.in_bulk({entry.owner for entry in entries} - {None})


def get_facet_choices() -> dict[str, list[str]]:
    """Returns the sorted, non-empty values that each of `FACET_COLUMNS` has in the journal."""
    facets = list_facets()
    return {column: sorted({facet[column] for facet in facets} - {""}) for column in FACET_COLUMNS}


def find_conversation_with_prompt(conversation_id: UUID) -> Conversation | None:
    return Conversation.objects.select_related("customer", "prompt").filter(pk=conversation_id).first()


def get_timeline_page(chain: UUID, seq: int) -> TimelinePage:
    """Returns the page of `chain` that contains `seq`. Pages start at fixed offsets, so any `seq` can be linked to."""
    first_seq = seq - (seq - 1) % TIMELINE_PAGE_SIZE
    entries = list(Entry.objects.filter(chain=chain, seq__gte=first_seq).order_by("seq")[: TIMELINE_PAGE_SIZE + 1])
    action_ids = {entry.action for entry in entries if entry.action}
    return TimelinePage(
        entries=entries[:TIMELINE_PAGE_SIZE],
        actions=list(Action.objects.filter(pk__in=action_ids).order_by("created_at")),
        previous_seq=first_seq - 1 if first_seq > 1 else None,
        next_seq=first_seq + TIMELINE_PAGE_SIZE if len(entries) > TIMELINE_PAGE_SIZE else None,
    )


def find_model_call(chain: UUID, seq: int) -> Entry | None:
    return Entry.objects.filter(chain=chain, seq=seq, kind="model_call").first()


def list_history_entries(model_call: Entry) -> list[Entry]:
    """Returns the entries from which the request of `model_call` was built."""
    last_seq = model_call.details["seen"]
    entries = Entry.objects.filter(chain=model_call.chain, seq__lte=last_seq, kind__in=HISTORY_ENTRY_KINDS)
    return list(entries.order_by("seq"))


def summarize_open_items(as_of: datetime) -> OpenItemSummary:
    items = []
    total_count = 0
    cents_by_currency: Counter[str] = Counter()
    for item in iter_open_items(as_of):
        total_count += 1
        cents_by_currency[item.currency] += item.cents
        if total_count <= MAX_OPEN_ITEMS:
            items.append(item)
    return OpenItemSummary(items, total_count, sorted(cents_by_currency.items()))


def list_reconciliation_runs(period: Period, limit: int, **labels: str) -> list[Entry]:
    """Returns the `limit` newest reconciliation entries in `period` that match `labels`, newest first."""
    query = EntryQuery(labels={"kind": "reconciliation", **labels}, since=period.since, before=period.before)
    return get_entry_page(query, size=limit, newest_first=True).entries
