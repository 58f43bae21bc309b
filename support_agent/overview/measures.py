"""Derives measurements from journal entries. The totals do not depend on the order in which entries are read."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from approvals.models import Action
from approvals.states import State
from support_agent.agent.models import Conversation
from support_agent.shop.models import Refund

# The values are stored as keys of `Day.totals`.
CONVERSATIONS = "chats"
CONVERSATIONS_WITH_STAFF = "staffed"
AUTO_APPROVED_ACTIONS = "by_rules"
REVIEWED_ACTIONS = "for_review"
TOOL_CALLS = "tool_calls"
MODEL_CALLS = "model_calls"
MODEL_ERRORS = "model_errors"
COST_MICROS = "cost"
# These are stored with their dimensions appended.
DECISIONS = "decided"  # upper bound in minutes
TOOL_ERRORS = "tool_error"  # tool, error code
REFUNDED_CENTS = "money"  # currency, reason
SEPARATOR = "|"

# The inclusive upper bounds of the decision time histogram. The last one is the overflow bucket.
DECISION_BOUNDS_MINUTES = [
    *(1, 2, 3, 5, 10, 15, 20, 30, 45),
    *(60 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 18, 24, 48, 72, 168, 336, 10**6)),
]
REFUND_REASONS_BY_TOOL = {"refund_return": "return", "cancel_order": "cancellation", "exchange_items": "exchange"}


class Measurement(NamedTuple):
    at: datetime
    measure: str
    value: int = 1
    dedup_key: str = ""  # if set, the measurement is counted once, and the key is stored in `Counted`


def build_measure_name(measure: str, *dimensions: str) -> str:
    return SEPARATOR.join([measure, *dimensions])


def extract_measurements(entries: list[Any]) -> Iterator[Measurement]:
    for entry in entries:
        yield from _measure_entry(entry)
    yield from _measure_conversations(entries)
    yield from _measure_decision_times(entries)
    yield from _measure_refunds({entry.subject for entry in entries if entry.kind in ("provider_call", "action")})


def _measure_entry(entry: Any) -> Iterator[Measurement]:
    if entry.kind == "tool_call":
        yield Measurement(entry.at, TOOL_CALLS)
        if entry.outcome != "ok":
            yield Measurement(entry.at, build_measure_name(TOOL_ERRORS, entry.tool, entry.outcome))
    elif entry.kind == "model_call":
        data = json.loads(entry.data)
        yield Measurement(entry.at, MODEL_ERRORS if "error" in data else MODEL_CALLS)
        yield Measurement(entry.at, COST_MICROS, data.get("cost_micros", 0))
    elif _is_transition(entry, State.AWAITING_CUSTOMER, to=(State.APPROVED, State.AWAITING_APPROVAL)):
        yield Measurement(entry.at, AUTO_APPROVED_ACTIONS if entry.outcome == State.APPROVED else REVIEWED_ACTIONS)


def _measure_conversations(entries: list[Any]) -> Iterator[Measurement]:
    staff_chains = {entry.chain for entry in entries if _is_staff_involved(entry)}
    customer_chains = {entry.chain for entry in entries if entry.kind == "message" and entry.actor == "customer"}
    conversations = Conversation.objects.filter(pk__in=staff_chains | customer_chains)
    for pk, created_at in conversations.values_list("pk", "created_at"):
        yield Measurement(created_at, CONVERSATIONS, dedup_key=f"chat:{pk.hex}")
        if pk in staff_chains:
            yield Measurement(created_at, CONVERSATIONS_WITH_STAFF, dedup_key=f"staffed:{pk.hex}")


def _measure_decision_times(entries: list[Any]) -> Iterator[Measurement]:
    action_ids = {
        entry.action
        for entry in entries
        if _is_transition(entry, State.AWAITING_APPROVAL, to=(State.APPROVED, State.REJECTED))
    }
    actions = Action.objects.filter(pk__in=action_ids)
    for pk, confirmed_at, decided_at in actions.values_list("pk", "confirmed_at", "decided_at"):
        if confirmed_at and decided_at:
            minutes = (decided_at - confirmed_at) / timedelta(minutes=1)
            bound = DECISION_BOUNDS_MINUTES[bisect_left(DECISION_BOUNDS_MINUTES, minutes)]
            yield Measurement(decided_at, build_measure_name(DECISIONS, str(bound)), dedup_key=f"decided:{pk.hex}")


def _measure_refunds(order_numbers: set[str]) -> Iterator[Measurement]:
    refunds = Refund.objects.filter(order__in=order_numbers).values_list(
        "pk", "kind", "currency", "amount_cents", "succeeded_at", "failed_at", "action__tool", "action__category"
    )
    for pk, kind, currency, cents, succeeded_at, failed_at, tool, category in refunds:
        if succeeded_at:
            is_grouped_by_kind = kind in (Refund.Kind.CREDIT, Refund.Kind.EXTERNAL)
            reason = kind if is_grouped_by_kind else REFUND_REASONS_BY_TOOL.get(tool) or category or "other"
            measure = build_measure_name(REFUNDED_CENTS, currency, reason)
            yield Measurement(succeeded_at, measure, cents, dedup_key=f"paid:{pk}")
            if failed_at:
                yield Measurement(succeeded_at, measure, -cents, dedup_key=f"failed:{pk}")


def _is_staff_involved(entry: Any) -> bool:
    if entry.kind == "follow_up":
        return bool(entry.outcome == "opened")
    if entry.kind == "action" and entry.outcome == State.AWAITING_APPROVAL:
        return True
    return entry.kind in ("message", "action") and entry.actor.startswith("staff:")


def _is_transition(entry: Any, source: State, *, to: tuple[State, ...]) -> bool:
    return entry.kind == "action" and entry.outcome in to and json.loads(entry.data).get("from") == source
