"""The queue pane: its tabs with their counts, its filters and one page of rows."""

from dataclasses import dataclass

from django.utils.http import urlencode

from support_agent.dashboard.presenters.rows import QueueRow, build_queue_rows
from support_agent.dashboard.selectors.pagination import get_keyset_page
from support_agent.dashboard.selectors.queue import (
    ATTENTION_TAB,
    DONE_TAB,
    RUNNING_TAB,
    STATES_BY_TAB,
    WAITING_TAB,
    count_tab_rows,
    get_tab_sources,
)
from support_agent.dashboard.selectors.search import get_search_sources
from support_agent.ui.labels import FOLLOW_UP_LABELS, get_tool_labels

TAB_LABELS = {WAITING_TAB: "Waiting", ATTENTION_TAB: "Needs attention", RUNNING_TAB: "Running", DONE_TAB: "Done"}
MAX_TAB_COUNT = 99


@dataclass(frozen=True)
class QueueTab:
    name: str
    label: str
    count: str


@dataclass(frozen=True)
class QueueFilter:
    name: str
    label: str
    options: dict[str, str]
    value: str


@dataclass(frozen=True)
class Queue:
    current_tab: str  # "" for search results
    tabs: list[QueueTab]
    params: dict[str, str]
    filters: list[QueueFilter]
    rows: list[QueueRow]
    next_cursor: str

    @property
    def query_string(self) -> str:
        """Appended to links, so that opening a row keeps the queue's tab, filters and page."""
        return f"?{urlencode(self.params)}" if self.params else ""

    @property
    def is_filtered(self) -> bool:
        return any(queue_filter.value for queue_filter in self.filters)


def build_queue(params: dict[str, str]) -> Queue:
    """`params` holds the non-empty values of a valid `QueueFilterForm`."""
    tab = "" if "q" in params else params.get("tab", WAITING_TAB)
    filters = _build_filters(tab, params)
    filter_values = {queue_filter.name: queue_filter.value for queue_filter in filters}
    page = get_keyset_page(
        get_tab_sources(tab, **filter_values) if tab else get_search_sources(params["q"]),
        params.get("after", ""),
        newest_first=tab not in (WAITING_TAB, ATTENTION_TAB),
        scope=urlencode({"tab": tab, **filter_values}),
    )
    tabs = [_build_tab(name) for name in TAB_LABELS]
    return Queue(tab, tabs, params, filters, build_queue_rows(page.rows), page.next_cursor)


def _build_filters(tab: str, params: dict[str, str]) -> list[QueueFilter]:
    if not tab:
        return []
    if tab == ATTENTION_TAB:
        return [QueueFilter("kind", "kind", FOLLOW_UP_LABELS, params.get("kind", ""))]
    filters = [QueueFilter("tool", "request", get_tool_labels(), params.get("tool", ""))]
    if tab in STATES_BY_TAB:
        state_labels = {state.value: str(state.label) for state in STATES_BY_TAB[tab]}
        filters.append(QueueFilter("state", "state", state_labels, params.get("state", "")))
    return filters


def _build_tab(name: str) -> QueueTab:
    row_count = count_tab_rows(name, limit_per_source=MAX_TAB_COUNT + 1)
    return QueueTab(name, TAB_LABELS[name], f"{MAX_TAB_COUNT}+" if row_count > MAX_TAB_COUNT else str(row_count))
