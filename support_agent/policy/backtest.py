"""Replays past actions under two policies and reports the differences. It calls no model and writes nothing."""

import heapq
import json
from collections import Counter, OrderedDict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Case, F, When

from approvals.journal.models import Entry
from approvals.models import Action
from approvals.states import DROPPED_STATES, State
from approvals.steps import Step, StepStatus
from support_agent.policy.assessment import sum_payout_cents
from support_agent.policy.document import Policy
from support_agent.policy.engine import Facts, Ruling, evaluate_rules

MAX_EXAMPLES = 20
# The model may repeat a denied call. Denials with the same order, tool and reason within this window count once.
DENIAL_DEDUPLICATION_WINDOW = timedelta(days=1)

# A customer's id and a currency.
type CustomerKey = tuple[int, str]


class HistoricalAction(NamedTuple):
    at: datetime
    owner: int
    order: str
    facts: Facts
    action_id: UUID | None = None  # None for a denied proposal, which creates no action
    state: str = ""
    # When it ended without full payment, after which `unpaid_cents` no longer count toward the customer's limit.
    ended_at: datetime | None = None
    needed_approval: bool = False
    unpaid_cents: int = 0


@dataclass
class BacktestReport:
    action_count: int = 0
    # How many were allowed, reviewed and denied under each policy.
    before: Counter[str] = field(default_factory=Counter)
    after: Counter[str] = field(default_factory=Counter)
    # Keyed by the result of `_classify_difference`.
    differences: Counter[str] = field(default_factory=Counter)
    # By currency: the cents that only the draft pays without review, and those that only the current policy does.
    released_cents: Counter[str] = field(default_factory=Counter)
    held_cents: Counter[str] = field(default_factory=Counter)
    rejected_now_allowed_count: int = 0
    rejected_examples: deque[HistoricalAction] = field(default_factory=lambda: deque(maxlen=MAX_EXAMPLES))

    def add_rulings(self, action: HistoricalAction, before: Ruling, after: Ruling) -> None:
        old_outcome, new_outcome = get_ruling_outcome(before), get_ruling_outcome(after)
        self.action_count += 1
        self.before[old_outcome] += 1
        self.after[new_outcome] += 1
        if difference := _classify_difference(before, after):
            self.differences[difference] += 1
        if old_outcome == new_outcome:
            return
        if "allow" in (old_outcome, new_outcome) and action.facts.payout_cents:
            totals = self.released_cents if new_outcome == "allow" else self.held_cents
            totals[action.facts.currency] += action.facts.payout_cents
        if new_outcome == "allow" and action.state == State.REJECTED:
            self.rejected_now_allowed_count += 1
            self.rejected_examples.appendleft(action)


def compare_policies(current: Policy, draft: Policy, *, since: datetime) -> BacktestReport:
    """Also replays one customer period before `since`, unreported, so that the running totals start out correct."""
    warm_up_period = timedelta(days=max(current.customer_period_days, draft.customer_period_days))
    current_replay, draft_replay = Replay(current), Replay(draft)
    report = BacktestReport()
    for action in iter_historical_actions(since - warm_up_period):
        before, after = current_replay.evaluate_action(action), draft_replay.evaluate_action(action)
        if action.at >= since:
            report.add_rulings(action, before, after)
    return report


def iter_historical_actions(since: datetime) -> Iterator[HistoricalAction]:
    return heapq.merge(_iter_confirmed_actions(since), _iter_denied_proposals(since), key=lambda action: action.at)


def get_ruling_outcome(ruling: Ruling) -> str:
    return "deny" if ruling.denial else "review" if ruling.approvals_needed else "allow"


class Replay:
    """The running totals that one policy would have produced. It keeps only one customer period in memory."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.customer_period = timedelta(days=policy.customer_period_days)
        self.customer_totals: Counter[CustomerKey] = Counter()
        # A heap of the amounts in `customers`, by the time at which each stops counting.
        self.expirations: list[tuple[datetime, CustomerKey, int]] = []
        self.current_day = date.min
        self.daily_totals: Counter[str] = Counter()

    def evaluate_action(self, action: HistoricalAction) -> Ruling:
        self._advance_to(action.at)
        currency, cents = action.facts.currency, action.facts.payout_cents
        key = (action.owner, currency)
        facts = replace(
            action.facts, customer_recent_cents=self.customer_totals[key], shop_today_cents=self.daily_totals[currency]
        )
        ruling = evaluate_rules(facts, self.policy)
        if cents and not ruling.denial:
            expires_at = action.at + self.customer_period
            # Without a review, it would have been paid before anyone could reject or withdraw it.
            is_paid_immediately = action.needed_approval and not ruling.approvals_needed
            unpaid_cents = 0 if is_paid_immediately else action.unpaid_cents
            self._add_to_customer_total(key, cents - unpaid_cents, expires_at)
            self._add_to_customer_total(key, unpaid_cents, min(action.ended_at or expires_at, expires_at))
            self.daily_totals[currency] += 0 if ruling.approvals_needed else cents
        return ruling

    def _add_to_customer_total(self, key: CustomerKey, cents: int, expires_at: datetime) -> None:
        if cents > 0:
            self.customer_totals[key] += cents
            heapq.heappush(self.expirations, (expires_at, key, cents))

    def _advance_to(self, now: datetime) -> None:
        if (day := now.astimezone(self.policy.zone).date()) != self.current_day:
            self.current_day = day
            self.daily_totals = Counter()
        while self.expirations and self.expirations[0][0] <= now:
            _, key, cents = heapq.heappop(self.expirations)
            self.customer_totals[key] -= cents
            if not self.customer_totals[key]:
                del self.customer_totals[key]


def _classify_difference(before: Ruling, after: Ruling) -> str:
    match get_ruling_outcome(before), get_ruling_outcome(after):
        case "review", "allow":
            return "reviews_saved"
        case "allow", "review":
            return "reviews_added"
        case "review", "review" if before.approvals_needed != after.approvals_needed:
            return "approvals_added" if after.approvals_needed > before.approvals_needed else "approvals_saved"
        case "deny", "allow" | "review":
            return "refusals_lifted"
        case "allow" | "review", "deny":
            return "refusals_added"
    return ""


def _iter_confirmed_actions(since: datetime) -> Iterator[HistoricalAction]:
    actions = Action.objects.filter(confirmed_at__gte=since).order_by("confirmed_at")
    rows = actions.annotate(failed_plan=Case(When(state=State.FAILED, then=F("plan")))).values_list(
        "confirmed_at", "owner", "subject", "verdict", "pk", "state", "changed_at", "approvals_needed", "failed_plan"
    )
    for at, owner, order, verdict, pk, state, changed_at, approvals_needed, failed_plan in rows.iterator():
        assert at is not None
        action = HistoricalAction(at, owner, order, Facts(**verdict["facts"]), pk, state)
        cents = action.facts.payout_cents
        if state == State.FAILED:
            steps = [Step(**step) for step in failed_plan]
            paid_cents = sum_payout_cents([step for step in steps if step.progress == StepStatus.SUCCEEDED])
            action = action._replace(ended_at=changed_at, unpaid_cents=cents - paid_cents)
        elif state in DROPPED_STATES or state == State.REJECTED:
            action = action._replace(ended_at=changed_at, unpaid_cents=cents, needed_approval=approvals_needed > 0)
        yield action


def _iter_denied_proposals(since: datetime) -> Iterator[HistoricalAction]:
    denials = Entry.objects.filter(kind="verdict", outcome="deny", at__gte=since).order_by("at")
    first_denied_at: OrderedDict[tuple[str, str, str], datetime] = OrderedDict()
    for at, owner, order, data in denials.values_list("at", "owner", "subject", "data").iterator():
        while first_denied_at and at - next(iter(first_denied_at.values())) > DENIAL_DEDUPLICATION_WINDOW:
            first_denied_at.popitem(last=False)
        facts = Facts(**json.loads(data)["facts"])
        if (key := (order, facts.tool, facts.reason)) not in first_denied_at:
            first_denied_at[key] = at
            yield HistoricalAction(at, owner or 0, order, facts)
