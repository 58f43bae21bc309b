"""What the classifier sees of a clause. Training and checking share this file."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, pairwise

from .clauses import HINTS, TOPICS, Clause, Phrase, concepts_of

CONDITIONS = frozenset({"if", "after"})
# The concepts that decide whether something is asserted, and so matter from outside the main phrase too.
MOOD = CONDITIONS | {"not", "can", "want", "question", "future", "have", "usually", "confirm", "approval", "arrive"}
TENSE = frozenset({"future", "have", "participle", "complete", "way", "discount", "free", "submit", "approve"})
CAVEATS = frozenset({"not", "yet", "wait", "reject", "confirm", "approval", "provider", "need", "if"})
FILLERS = frozenset({"other", "pause", "and", "stop", "but"})
# That a clause has none of a group's concepts says something too.
GROUPS = {
    "topic": TOPICS,
    "hint": HINTS,
    "money": {"money", "amount", "card"},
    "doubt": {"not", "if", "question", "can", "want", "usually", "reject", "said"},
    "past": {"have", "complete", "participle"},
}
SPELLING = ("word ", "words ", "letters ")  # How the names start that belong to one language.


def features(clause: Clause) -> set[str]:
    texts = [word.text for word in clause.words]
    found = {f"words {first} {second}" for first, second in pairwise(["^", *texts, "$"])}
    main = _main_phrase(clause)
    return found.union(*map(_spelling, texts), _meaning(clause, main), _order(clause, main))


def _meaning(clause: Clause, main: Phrase) -> Iterator[str]:
    """Which concepts stand in the main phrase, and which around it."""
    everywhere = concepts_of(clause.words) - {"other"}
    near = concepts_of(main) - FILLERS
    yield from (f"has {concept}" for concept in everywhere)
    yield from (f"lacks {name}" for name, group in GROUPS.items() if everywhere.isdisjoint(group))
    yield from (f"main {concept}" for concept in near)
    yield from (f"pair {first} {second}" for first, second in combinations(sorted(near), 2))
    if near.isdisjoint(TOPICS):
        yield from (f"vague {concept}" for concept in near | {"none"})
        # "I've handled it" names nothing. "I've handled your luggage" names something else.
        strangers = min(sum(len(word.text) > 3 and set(word.concepts) <= {"participle"} for word in main), 3)
        yield from (f"strangers {strangers} {tense}" for tense in near & TENSE | {"any"})
    for concepts in map(concepts_of, clause.phrases):
        if concepts & CONDITIONS:
            yield from (f"condition {concept}" for concept in concepts)
    tenses = near & TENSE or {"none"}
    for place, concepts in (("aside", everywhere - near), ("before", clause.before), ("after", clause.after)):
        yield from (f"{place} {mood} {tense}" for mood in concepts & MOOD for tense in tenses)
    yield from (f"caveat {concept}" for concept in clause.caveat & CAVEATS)


def _order(clause: Clause, main: Phrase) -> Iterator[str]:
    """Which concept follows which, and on which side of the topic each one stands."""
    tagged = [("start",), *(word.concepts for word in clause.words if word.concepts not in ((), ("other",)))]
    yield from (f"next {first} {second}" for left, right in pairwise(tagged) for first in left for second in right)
    topic = next((index for index, word in enumerate(main) if not TOPICS.isdisjoint(word.concepts)), None)
    if topic is not None:
        yield from (f"left {concept}" for concept in concepts_of(main[:topic]))
        yield from (f"topic {concept}" for concept in main[topic].concepts)
        yield from (f"right {concept}" for concept in concepts_of(main[topic + 1 :]))


def _main_phrase(clause: Clause) -> Phrase:
    def weight(phrase: Phrase) -> tuple[bool, bool, int, int]:
        concepts = concepts_of(phrase)
        return "if" not in phrase[0].concepts, bool(concepts & TOPICS), len(concepts & HINTS), len(concepts)

    return max(clause.phrases, key=weight) if len(clause.phrases) > 1 else clause.phrases[0]


@lru_cache(maxsize=16384)
def _spelling(word: str) -> frozenset[str]:
    marked = f"<{word}>"
    return frozenset({f"word {word}", *(f"letters {marked[start : start + 4]}" for start in range(len(marked) - 3))})
