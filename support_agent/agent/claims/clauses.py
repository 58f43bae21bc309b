"""Cuts a reply into sentences, and a sentence into clauses that each speak of at most one thing."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise

from .words import Word, read

TOPICS = frozenset({"refund", "credit", "credited", "discount", "free", "cancel", "address", "exchange", "return"})
# Without a topic word, these still give a phrase something to be about: "the money is back", "it is approved".
HINTS = TOPICS | {"money", "back", "charge", "approve", "complete"}
VERBS = frozenset({"have", "future", "complete", "participle", "way", "appear", "now", "days"})
# What a phrase needs to say something of its own about a sum or an order.
PREDICATES = VERBS | {"wait", "reject", "not", "approve", "approval", "left", "paid", "human", "yet", "need", "keep"}
JOINTS = frozenset({"pause", "and", "because"})
BREAKS = frozenset({"stop", "but"})
# A clause has a bounded cost, however long the sentence runs.
LONGEST_CLAUSE = 80

ABBREVIATIONS = ("nr", "mr", "mrs", "ms", "dr", "sr", "sra", "ca", "bzw", "inkl", "incl", "approx", "e.g", "i.e", "sig")
GERMAN_MONTH = r"(?<=\d\.\s)(?:Jan|Feb|März|Apr|Mai\b|Jun|Jul|Aug|Sep|Okt|Nov|Dez)"  # "am 12. Mai"
SENTENCE_END = re.compile(
    r"\n|(?<=[。！？])|(?<=[!?…])\s|(?<=[.!?][\"”*)])\s|(?<=\.)(?<!\b\w\.)"
    + "".join(rf"(?<!\b(?i:{re.escape(short)})\.)" for short in ABBREVIATIONS)
    + rf"\s(?!\d{{3}}|{GERMAN_MONTH})|(?<=\b[\dA-Z]\.)\s(?!{GERMAN_MONTH})(?=[A-Z])"
)

Phrase = list[Word]


@dataclass(frozen=True)
class Clause:
    text: str
    phrases: list[Phrase]
    # Concepts of the clauses joined to this one. "Once you confirm, I'll cancel it and refund you" has one condition.
    before: frozenset[str]
    after: frozenset[str]
    # Concepts of what follows a "but" or a dash: "the refund was sent, but it has not settled".
    caveat: frozenset[str]

    @property
    def words(self) -> list[Word]:
        return [word for phrase in self.phrases for word in phrase]


def concepts_of(words: Iterable[Word]) -> frozenset[str]:
    return frozenset(concept for word in words for concept in word.concepts)


def sentences(reply: str) -> list[str]:
    return [sentence for part in SENTENCE_END.split(reply) if (sentence := part.strip())]


def clauses(sentence: str) -> Iterator[Clause]:
    """The clauses of a normalised sentence."""
    runs = _cut(read(sentence), BREAKS)
    for run, following in pairwise([*runs, []]):
        caveat = concepts_of(following)
        groups = _group(_cut(run, JOINTS))
        concepts = [concepts_of(word for phrase in group for word in phrase) for group in groups]
        before: frozenset[str] = frozenset()
        for index, group in enumerate(groups):
            after = frozenset().union(*concepts[index + 1 : index + 3])
            yield Clause(sentence[group[0][0].start : group[-1][-1].end], group, before, after, caveat)
            before |= concepts[index]


def _cut(words: list[Word], marks: frozenset[str]) -> list[Phrase]:
    parts: list[Phrase] = [[]]
    for word in words:
        if len(parts[-1]) >= LONGEST_CLAUSE and marks is JOINTS:
            parts.append([])
        parts[-1].append(word)
        if not marks.isdisjoint(word.concepts):
            parts.append([])
    return [part for part in parts if part]


def _group(phrases: list[Phrase]) -> list[list[Phrase]]:
    """A new clause starts at a second topic, or at news of a second sum or order. A condition stays where it is."""
    groups: list[list[Phrase]] = [[]]
    has_topic, size = False, 0
    figures: set[str] = set()
    for phrase in phrases:
        concepts = concepts_of(phrase)
        about_money = {"money", "amount"} & concepts and (
            "back" in concepts or ("card" in concepts and VERBS & concepts)
        )
        free = "if" not in phrase[0].concepts
        topical = free and bool(concepts & TOPICS or about_money)
        named = {"amount"} & concepts | {"ordernumber"} & {word.text for word in phrase}
        moves_on = free and named & figures and PREDICATES & concepts and PREDICATES & concepts_of(chain(*groups[-1]))
        if (topical and has_topic) or (moves_on and (topical or has_topic)) or size + len(phrase) > LONGEST_CLAUSE:
            groups.append([])
            has_topic, size, figures = False, 0, set()
        groups[-1].append(phrase)
        has_topic, size, figures = has_topic or topical, size + len(phrase), figures | named
    return [group for group in groups if group]
