"""The queries behind the queue's tabs. A tab's count and its rows come from the same keyset sources."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Q

from approvals.models import Action, FollowUp
from approvals.services.follow_ups import STUCK_ACTION_FOLLOW_UP
from approvals.states import State
from support_agent.agent.models import Conversation
from support_agent.dashboard.selectors.pagination import KeysetSource
from support_agent.shop.models import Customer

WAITING_TAB = "waiting"
ATTENTION_TAB = "attention"
RUNNING_TAB = "running"
DONE_TAB = "done"
STATES_BY_TAB = {
    RUNNING_TAB: [State.AWAITING_CUSTOMER, State.APPROVED, State.EXECUTING, State.PENDING],
    DONE_TAB: [State.SUCCEEDED, State.FAILED, State.REJECTED, State.WITHDRAWN, State.EXPIRED, State.STALE],
}
# Changes to an unshipped order, which may ship while the action waits.
URGENT_ACTION_FILTER = Q(plan__0__terms__has_key="holds_order")

type QueueRecord = Action | FollowUp | Conversation


def get_tab_sources(tab: str, tool: str = "", state: str = "", kind: str = "") -> list[KeysetSource]:
    actions = Action.objects.filter(tool=tool) if tool else Action.objects.all()
    if tab == WAITING_TAB:
        waiting_actions = actions.filter(state=State.AWAITING_APPROVAL)
        urgent_actions = waiting_actions.filter(URGENT_ACTION_FILTER)
        return [
            KeysetSource(urgent_actions, "changed_at"),
            KeysetSource(waiting_actions.exclude(pk__in=urgent_actions), "changed_at", rank=1),
        ]
    if tab == ATTENTION_TAB:
        open_follow_ups = FollowUp.objects.filter(closed_at=None)
        follow_ups = open_follow_ups.filter(kind=kind) if kind else open_follow_ups
        has_follow_up = Exists(open_follow_ups.filter(action=OuterRef("pk"), kind=STUCK_ACTION_FOLLOW_UP))
        unknown_actions = actions.filter(~has_follow_up, state=State.UNKNOWN)
        if kind not in ("", STUCK_ACTION_FOLLOW_UP):
            unknown_actions = unknown_actions.none()
        return [
            KeysetSource(follow_ups.select_related("action"), "opened_at"),
            KeysetSource(unknown_actions, "changed_at"),
        ]
    states = [tab_state for tab_state in STATES_BY_TAB[tab] if state in ("", tab_state)]
    return [KeysetSource(actions.filter(state=tab_state), "changed_at") for tab_state in states]


def count_tab_rows(tab: str, *, limit_per_source: int) -> int:
    # Without `order_by`, PostgreSQL expects a sequential scan to reach the LIMIT early and ignores the index.
    return sum(
        source.queryset.order_by(source.time_field).values("pk")[:limit_per_source].count()
        for source in get_tab_sources(tab)
    )


def list_record_customers(records: Sequence[QueueRecord]) -> list[Customer | None]:
    """Returns the customer of each of `records`, in the same order, in at most two queries."""
    chains = [record.chain for record in records if isinstance(record, FollowUp) and record.chain]
    customer_ids_by_chain = dict(Conversation.objects.filter(pk__in=chains).values_list("pk", "customer"))

    def get_customer_id(record: QueueRecord) -> int | None:
        if isinstance(record, FollowUp):
            return customer_ids_by_chain.get(record.chain) if record.chain else None
        return record.owner if isinstance(record, Action) else record.customer_id

    customer_ids = [get_customer_id(record) for record in records]
    customers = Customer.objects.in_bulk({pk for pk in customer_ids if pk is not None})
    return [customers.get(pk) for pk in customer_ids]
