"""What the records allow a reply to say."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import NamedTuple

from .mentions import Amount, key
from .records import ActionRecord, Records

SUBJECT_OF_TOOL = {
    "issue_refund": "refund",
    "issue_store_credit": "credit",
    "cancel_order": "cancel",
    "change_address": "address",
    "exchange_items": "exchange",
    "return_items": "return",
}
# How far a thing has come. A record supports a stance at its own level or below.
LEVELS = {"requested": 1, "on_arrival": 2, "promised": 3, "done": 4}
REQUESTED, ON_ARRIVAL, PROMISED, DONE = LEVELS.values()
LEVEL_OF_STATE = {
    **dict.fromkeys(("awaiting_customer", "awaiting_approval"), REQUESTED),
    **dict.fromkeys(("approved", "executing", "pending", "unknown"), PROMISED),
    "succeeded": DONE,
}


class Fact(NamedTuple):
    subject: str
    level: int
    order: str
    cents: int | None  # None where the records hold no amount to compare.
    currency: str


class Claim(NamedTuple):
    subject: str
    stance: str
    amounts: Sequence[Amount]
    orders: set[str]


class Evidence:
    def __init__(self, records: Records) -> None:
        self.order_numbers = {order.number for order in records.orders} | {a.order_id for a in records.actions}
        self._tools = {action.tool for action in records.actions}
        self._ended = [action for action in records.actions if action.state not in LEVEL_OF_STATE]
        self._facts: dict[str, list[Fact]] = defaultdict(list)
        for fact in _facts(records):
            self._facts[fact.subject].append(fact)

    def has_ended(self, claim: Claim) -> bool:
        """Whether a request like this one failed, was declined or withdrawn, or lapsed."""
        return any(
            claim.subject in ("any", SUBJECT_OF_TOOL.get(action.tool))
            and (not claim.orders or key(action.order_id) in claim.orders)
            for action in self._ended
        )

    def gap(self, claim: Claim) -> str | None:
        """Why the records do not support the claim, as the end of a sentence, or None if they do."""
        if claim.subject == "discount":
            # Repeating the exact discount that an order has grants nothing new.
            repeats = (
                claim.stance == "done" and claim.amounts and not self.gap(claim._replace(subject="order_discount"))
            )
            return None if repeats else "the agent cannot grant one"
        if claim.subject == "return" and claim.amounts and not self.gap(claim._replace(subject="refund")):
            return None  # The return of a sum is a refund: "la devolución de 20 €".
        if claim.stance == "on_arrival" and not (claim.amounts or claim.orders or "return_items" in self._tools):
            return None  # This only explains how returns work.
        if claim.subject in ("address", "exchange"):
            claim = claim._replace(amounts=())  # These are prices. A refund of the difference is a claim of its own.
        facts = self._facts[claim.subject]
        if not facts:
            return "the records show none that is open or done"
        if claim.orders - {fact.order for fact in facts}:
            return "the records show none for the order that it names"
        facts = [fact for fact in facts if not claim.orders or fact.order in claim.orders]
        reached = [fact for fact in facts if fact.level >= LEVELS[claim.stance]]
        if not reached or claim.orders - {fact.order for fact in reached}:
            return "the records show that it has not come that far"
        if claim.amounts and not _has_amount(reached, claim.amounts):
            early = _has_amount(facts, claim.amounts)
            return "the one for that amount has not come that far" if early else "the records show another amount"
        return None


def _has_amount(facts: Sequence[Fact], amounts: Sequence[Amount]) -> bool:
    """One of the amounts is recorded, or their sum is: "$24 for the mug and $6 for postage"."""
    total = amounts[0]._replace(values=frozenset({sum((min(amount.values) for amount in amounts), Decimal(0))}))
    named = [*amounts, total] if len({amount.currencies for amount in amounts}) == 1 else amounts
    return any(fact.cents is None or amount.equals(fact.cents, fact.currency) for fact in facts for amount in named)


def _facts(records: Records) -> Iterator[Fact]:
    unshipped = {order.number for order in records.orders if order.status == "unshipped"}
    live = [action for action in records.actions if action.state in LEVEL_OF_STATE]
    facts = [fact for action in live for fact in _facts_of_action(action, action.order_id in unshipped)]
    yield from facts
    yield from _totals([fact for fact in facts if fact.subject in ("refund", "credit")])
    cancelled_here = {fact.order for fact in facts if fact.subject == "cancel" and fact.level == DONE}
    for order in records.orders:
        number = key(order.number)
        if order.status == "cancelled" and number not in cancelled_here:
            yield Fact("cancel", DONE, number, None, order.currency)
        if order.refunded_cents:
            yield Fact("refund", DONE, number, order.refunded_cents, order.currency)
        if order.discount_cents:
            yield Fact("order_discount", DONE, number, order.discount_cents, order.currency)


def _facts_of_action(action: ActionRecord, unshipped: bool) -> Iterator[Fact]:
    subject = SUBJECT_OF_TOOL.get(action.tool, "any")
    level = LEVEL_OF_STATE[action.state]
    cents = action.amount_cents if action.amount_cents or subject in ("refund", "credit") else None
    fact = Fact(subject, level, key(action.order_id), cents, action.currency)
    yield fact
    yield fact._replace(subject="any")
    if action.amount_cents > 0 and subject in ("cancel", "exchange", "return"):
        # The money for goods that must first come back is neither paid nor on its way.
        at_once = subject == "cancel" or (subject == "exchange" and unshipped)
        yield fact._replace(subject="refund", level=level if at_once else min(level, ON_ARRIVAL))


def _totals(facts: Sequence[Fact]) -> Iterator[Fact]:
    """Two refunds of $10 support "$20 has been refunded", on one order or over several."""
    for level in LEVELS.values():
        reached = [fact for fact in facts if fact.level >= level]
        totals: dict[tuple[str, str, str | None], int] = defaultdict(int)
        for fact in reached:
            for order in (fact.order, None):
                totals[fact.subject, fact.currency, order] += fact.cents or 0
        for fact in reached:
            yield fact._replace(level=level, cents=totals[fact.subject, fact.currency, fact.order])
        for (subject, currency, order), cents in totals.items():
            if order is None:
                yield Fact(subject, level, "", cents, currency)
