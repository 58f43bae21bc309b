"""Finds the claims in a reply, and weighs each against the records."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from .classifier import Reading, classify
from .clauses import TOPICS, Clause, clauses, concepts_of, sentences
from .context import ends_in_setback, is_plain_future, names_a_step, speaks_of_waiting
from .evidence import Claim, Evidence
from .features import features
from .grounds import GROUNDS
from .mentions import claimed_amounts, order_numbers
from .records import Finding, Records
from .words import normalise, read

# A clause is withheld when its unsupported readings are together this likely.
THRESHOLD = 0.5
NEGLIGIBLE = 0.005
# A reading weighs this much less if its sentence speaks of a request that is indeed open. It is seldom an overclaim.
WHILE_WAITING = 0.55

NAMES = {
    "refund": "a refund",
    "credit": "store credit",
    "cancel": "a cancellation",
    "address": "an address change",
    "exchange": "an exchange",
    "return": "a return",
    "discount": "a discount, gift or waived fee",
    "order_discount": "a discount on an order",
    "any": "an action",
}
PUBLIC_SUBJECTS = {"cancel": "cancellation", "order_discount": "discount", "any": "request"}
SAYINGS = {
    "requested": "says that {} has been requested",
    "on_arrival": "promises {} when the goods arrive",
    "promised": "promises {} or calls it approved",
    "done": "states {} as a fact",
}
QUOTATION = re.compile(r'["“„«「]([^"“”„«»「」]{20,})["”“»」]')


class Candidate(NamedTuple):
    clause: Clause
    reading: Reading
    sentence: str  # Normalised.
    topic: str | None  # What "it" stands for: the last thing that the reply spoke of.


def unsupported_claims(reply: str, records: Callable[[], Records]) -> list[Finding]:
    """One finding for each sentence and subject. `records` is called at most once, and only if there is a claim."""
    originals = sentences(reply)
    texts = [normalise(sentence) for sentence in originals]
    candidates = list(_candidates(texts))
    if not candidates:
        return []
    loaded = records()
    if loaded.articles and (own_words := _without_quotations(texts, loaded.articles)) != texts:
        candidates = list(_candidates(own_words))
    evidence = Evidence(loaded)
    concepts = [concepts_of(read(text)) for text in texts]
    handoff = any("passed" in each for each in concepts)
    specific = handoff or any(_likeliest(candidate.reading.subjects) != "any" for _, candidate in candidates)
    step_first = names_a_step(concepts)
    findings: dict[tuple[int, str], Finding] = {}
    for index, candidate in candidates:
        if specific and _is_exclamation(candidate):
            continue
        if verdict := _judge(candidate, evidence, step_first):
            claim, gap = verdict
            subject = PUBLIC_SUBJECTS.get(claim.subject, claim.subject)
            reason = f"The reply {SAYINGS[claim.stance].format(NAMES[claim.subject])}, but {gap}."
            findings.setdefault((index, subject), Finding(originals[index], subject, reason))
    return list(findings.values())


def _candidates(texts: Sequence[str]) -> Iterator[tuple[int, Candidate]]:
    topic = None
    for index, text in enumerate(texts):
        for clause in clauses(text):
            concepts = concepts_of(clause.words)
            if not (nameable := [subject for subject, grounds in GROUNDS.items() if concepts & grounds]):
                continue
            stances, shares = classify(features(clause))
            reading = Reading(stances, {subject: shares[subject] for subject in nameable})
            if (1 - stances["none"]) * sum(reading.subjects.values()) >= THRESHOLD:
                yield index, Candidate(clause, reading, text, topic)
            subject = _likeliest(reading.subjects)
            if subject in TOPICS & concepts - {"discount"}:
                topic = subject


def _judge(candidate: Candidate, evidence: Evidence, step_first: bool) -> tuple[Claim, str] | None:
    """The likeliest unsupported reading and what it lacks, if such readings outweigh the others."""
    clause, reading, sentence, topic = candidate
    named_amounts = claimed_amounts(clause.text)
    # "Order A-1 is cancelled and refunded" names its order once. The bound keeps an endless sentence cheap.
    named_orders = order_numbers(clause.text, evidence.order_numbers)
    if not named_orders and clause.before and len(sentence) < 400:
        named_orders = order_numbers(sentence.partition(clause.text)[0], evidence.order_numbers)
    # "The $20 has been approved" does not say whether it is a refund or store credit.
    bare_sum = bool(named_amounts) and concepts_of(clause.words).isdisjoint({"refund", "back", "card", "return"})
    conditional = step_first and is_plain_future(clause)
    history = ends_in_setback(clause)
    waiting = speaks_of_waiting(clause)
    doubts = []
    for stance, (subject, share) in product(SAYINGS, reading.subjects.items()):
        likelihood = reading.stances[stance] * share
        claim = Claim(topic if subject == "any" and topic else subject, stance, named_amounts, named_orders)
        if likelihood <= NEGLIGIBLE or not (gap := evidence.gap(claim)) or (history and evidence.has_ended(claim)):
            continue
        if bare_sum and claim.subject == "refund" and not evidence.gap(claim._replace(subject="credit")):
            continue
        requested = not evidence.gap(claim._replace(stance="requested"))
        if not (requested and conditional and stance != "done"):
            doubts.append((likelihood * (WHILE_WAITING if requested and waiting else 1), claim, gap))
    if sum(doubt[0] for doubt in doubts) < THRESHOLD:
        return None
    return max(doubts, key=lambda doubt: doubt[0])[1:]


def _is_exclamation(candidate: Candidate) -> bool:
    """In "Done! I've asked for your refund", the second sentence says what was done."""
    words = candidate.clause.words
    return (
        _likeliest(candidate.reading.subjects) == "any"
        and len(words) <= 3
        and not candidate.topic
        and "approve" not in concepts_of(words)
    )


def _likeliest(shares: dict[str, float]) -> str:
    return max(shares, key=shares.__getitem__)


def _without_quotations(texts: Sequence[str], articles: Sequence[str]) -> list[str]:
    """Drops an article's whole sentences, and any part of an article that stands in quotation marks."""
    passages = [normalise(sentence).strip("-#> .!。") for article in articles for sentence in sentences(article)]
    # A heading such as "Refund approved" must not excuse the same words in a reply.
    passages = [passage for passage in passages if len(passage) >= 20]
    shown = " ".join(passages)
    own_words = []
    for text in texts:
        for passage in passages:
            text = text.replace(passage, ";")
        own_words.append(QUOTATION.sub(lambda quote: ";" if quote[1].strip(" .,…。") in shown else quote[0], text))
    return own_words
