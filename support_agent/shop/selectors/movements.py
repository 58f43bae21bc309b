"""Queries for the money report. A late failure is a reversal dated `failed_at`, so a closed period never changes."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Prefetch, Q, QuerySet, Subquery, Sum

from approvals.journal.models import Entry
from approvals.models import Action, Vote
from approvals.states import RESERVING_STATES, State
from support_agent.shop.models import Refund

BATCH_SIZE = 200


class Period(NamedTuple):
    since: datetime
    before: datetime


class MovementCursor(NamedTuple):
    """The sort key of a movement."""

    at: datetime
    is_reversal: bool
    id: int


@dataclass(frozen=True)
class Movement:
    refund: Refund
    cursor: MovementCursor

    @property
    def cents(self) -> int:
        return -self.refund.amount_cents if self.cursor.is_reversal else self.refund.amount_cents

    @property
    def approvers(self) -> list[str]:
        return [vote.voter.get_username() for vote in self.refund.action.votes.all()] if self.refund.action else []

    @property
    def rules(self) -> list[str]:
        """The names of the rules that allowed the action or sent it to review."""
        return [rule["rule"] for rule in self.refund.action.verdict.get("rules", [])] if self.refund.action else []

    @property
    def policy_version(self) -> int | None:
        return self.refund.action.verdict.get("policy_version") if self.refund.action else None


@dataclass(frozen=True)
class OpenItem:
    order: str
    label: str
    state: State
    since: datetime
    cents: int
    currency: str
    chain: UUID | None = None


def iter_movements(period: Period, after: MovementCursor | None = None) -> Iterator[Movement]:
    """Yields movements oldest first, and holds no database cursor between batches."""
    sources = (_iter_movements_in_batches(period, after, is_reversal) for is_reversal in (False, True))
    return heapq.merge(*sources, key=lambda movement: movement.cursor)


def sum_movements(period: Period) -> dict[str, Counter[str]]:
    """Returns the net cents by currency and `Refund.kind`. Different currencies are never summed."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for is_reversal in (False, True):
        sums = _filter_refunds(period, is_reversal).values_list("currency", "kind").annotate(Sum("amount_cents"))
        for currency, kind, cents in sums:
            totals[currency][kind] += -int(cents) if is_reversal else int(cents)
    return dict(sorted(totals.items()))


def iter_open_items(as_of: datetime) -> Iterator[OpenItem]:
    """Yields the payouts that were confirmed or pending at `as_of`, and had neither succeeded nor been cancelled."""
    yield from _iter_open_actions(as_of)
    yield from _iter_open_external_refunds(as_of)


def _iter_open_actions(as_of: datetime) -> Iterator[OpenItem]:
    # Each branch of the union is one range of the index on state, `changed_at` and `confirmed_at`, so actions that
    # were settled before `as_of` are never read.
    confirmed_actions = Action.objects.filter(confirmed_at__lt=as_of)
    still_open = confirmed_actions.filter(state__in=RESERVING_STATES)
    settled_later = confirmed_actions.filter(state__in=set(State) - RESERVING_STATES, changed_at__gte=as_of)
    candidate_ids = still_open.values("pk").union(settled_later.values("pk"))
    transitions = Entry.objects.filter(action=OuterRef("pk"), kind="action", at__lt=as_of).order_by("-id")
    actions = (
        Action.objects.filter(pk__in=candidate_ids, amount_cents__gt=0)
        .annotate(historical_state=Subquery(transitions.values("outcome")[:1]))
        .filter(historical_state__in=RESERVING_STATES)
        .prefetch_related(Prefetch("refunds", Refund.objects.filter(succeeded_at__lt=as_of)))
        .order_by("confirmed_at")
    )
    for action in actions.iterator(BATCH_SIZE):
        assert action.confirmed_at
        cents = action.amount_cents - sum(refund.amount_cents for refund in action.refunds.all())
        label = action.tool.replace("_", " ").capitalize()
        state = State(action.historical_state)
        yield OpenItem(action.subject, label, state, action.confirmed_at, cents, action.currency, action.chain)


def _iter_open_external_refunds(as_of: datetime) -> Iterator[OpenItem]:
    refunds = (
        Refund.objects.filter(Q(succeeded_at=None) | Q(succeeded_at__gte=as_of), kind=Refund.Kind.EXTERNAL)
        .filter(created_at__lt=as_of)
        .exclude(failed_at__lt=as_of)
        .order_by("id")
    )
    for refund in refunds.iterator(BATCH_SIZE):
        label = refund.get_kind_display()
        yield OpenItem(refund.order_id, label, State.PENDING, refund.created_at, refund.amount_cents, refund.currency)


def _get_date_field(is_reversal: bool) -> str:
    return "failed_at" if is_reversal else "succeeded_at"


def _filter_refunds(period: Period, is_reversal: bool) -> QuerySet[Refund]:
    """Excludes refunds that failed without ever succeeding, because they moved no money."""
    field = _get_date_field(is_reversal)
    lookups = {f"{field}__isnull": False, f"{field}__gte": period.since, f"{field}__lt": period.before}
    return Refund.objects.filter(**lookups).exclude(succeeded_at=None)


def _iter_movements_in_batches(period: Period, after: MovementCursor | None, is_reversal: bool) -> Iterator[Movement]:
    field = _get_date_field(is_reversal)
    approvals = Prefetch("action__votes", Vote.objects.filter(approves=True).select_related("voter").order_by("at"))
    while True:
        remaining_period = period._replace(since=max(after.at, period.since)) if after else period
        refunds = _filter_refunds(remaining_period, is_reversal)
        if after and is_reversal <= after.is_reversal:
            up_to_cursor = Q(id__lte=after.id) if is_reversal == after.is_reversal else Q()
            refunds = refunds.exclude(up_to_cursor, **{field: after.at})
        refunds = refunds.select_related("payment", "action").prefetch_related(approvals)
        batch = refunds.order_by(field, "id")[:BATCH_SIZE]
        for refund in batch:
            after = MovementCursor(getattr(refund, field), is_reversal, refund.pk)
            yield Movement(refund, after)
        if len(batch) < BATCH_SIZE:
            return
