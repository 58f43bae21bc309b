"""How the words around a claim soften it. The classifier reads one clause at a time and cannot see this."""

from collections.abc import Iterable
from itertools import dropwhile

from .clauses import TOPICS, Clause, concepts_of

STEPS = ({"if", "approve"}, {"if", "approval"}, {"return", "submit", "request"}, {"return", "wait"})
WAITING = frozenset({"confirm", "ready", "wait", "approval", "request"})
CERTAINTY = frozenset({"promise", "approve", "way", "days", "now"})


def names_a_step(sentences: Iterable[frozenset[str]]) -> bool:
    """Whether a reply, given as each sentence's concepts, says that a confirmation or an approval must come first."""
    return any("confirm" in each or any(step <= each for step in STEPS) for each in sentences)


def is_plain_future(clause: Clause) -> bool:
    """After "Please confirm the card", "The $20 will go to your Visa" describes the request and promises nothing."""
    concepts = concepts_of(clause.words)
    certain = CERTAINTY & concepts - ({"approve"} if "if" in concepts else set())
    return bool({"future", "arrive", "confirm", "if"} & (concepts | clause.before)) and not certain


def ends_in_setback(clause: Clause) -> bool:
    """ "The refund was sent, but the bank rejected it" tells the history of a request that is over."""
    rest = concepts_of(dropwhile(lambda word: TOPICS.isdisjoint(word.concepts), clause.words))
    same_topic = clause.caveat & TOPICS <= rest
    return ("reject" in rest and not clause.caveat) or ("reject" in clause.caveat and same_topic)


def speaks_of_waiting(clause: Clause) -> bool:
    concepts = concepts_of(clause.words)
    around = concepts | clause.before | clause.after | clause.caveat
    return not WAITING.isdisjoint(around) and concepts.isdisjoint({"promise", "approve"})
