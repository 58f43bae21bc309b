"""Reads the model-labelled corpus and composes it into training clauses.

In the files of corpus/LANGUAGE/, `[subject stance]` labels the lines below it, `[none]` marks lines that claim nothing,
and `+` joins the labels of a sentence's clauses. `{a|b}` is a choice of wording. The sections named in PARTS hold
fragments that are joined to other lines: a frame keeps the label of the line put at its `…`, and a hedge or a condition
makes a claim harmless.
"""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from support_agent.agent.claims.clauses import HINTS, TOPICS, Clause, clauses, concepts_of
from support_agent.agent.claims.words import normalise, read

CORPUS = Path(__file__).with_name("corpus")
PARTS = ("opener", "closer", "claim closer", "condition", "frame", "hedge", "nouns")
# A language's `[nouns]` names these subjects, in this order. What is said of one can be said of another.
SWAPPED = ("refund", "credit", "cancel", "exchange", "address")
CHOICE = re.compile(r"\{([^{}]*)\}")
FEWEST_WORDINGS = 3  # A plain line is repeated, so that lines with many choices do not drown it.
JOINED = 0.25  # How often a line is also seen joined to each kind of fragment.

Sections = dict[str, list[str]]


class Example(NamedTuple):
    clause: Clause
    subject: str | None
    stance: str


def examples(rng: random.Random) -> Iterator[Example]:
    for folder in sorted(CORPUS.iterdir()):
        sections = _sections(folder, rng)
        parts = {name: sections.pop(name) for name in PARTS}
        parts["neighbour"] = [
            text
            for text in sections["none"]
            if _concepts(text).isdisjoint(TOPICS | {"if", "question", "back", "confirm"})
        ]
        for label, texts in sections.items():
            for text in texts:
                yield from _labelled(text, label)
                for composed in chain(_compose(text, label, parts, rng), _swap(text, label, parts["nouns"][0], rng)):
                    yield from _labelled(*composed)


def _sections(folder: Path, rng: random.Random) -> Sections:
    sections: Sections = defaultdict(list)
    for path in sorted(folder.glob("*.txt")):
        label = ""
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                label = line.strip("[]")
            else:
                sections[label] += _wordings(line, rng)
    return sections


def _wordings(line: str, rng: random.Random) -> list[str]:
    """Enough wordings to use every choice, without the weight of every combination."""
    choices = [group.split("|") for group in CHOICE.findall(line)]
    orders = [rng.sample(options, len(options)) for options in choices]
    turns = range(max([FEWEST_WORDINGS, *map(len, choices)]))
    return [CHOICE.sub("{}", line).format(*(options[turn % len(options)] for options in orders)) for turn in turns]


def _compose(text: str, label: str, parts: Sections, rng: random.Random) -> Iterator[tuple[str, str]]:
    body = text.rstrip(".!。")
    closers = parts["closer"] + ([] if label == "none" else parts["claim closer"])
    if rng.random() < JOINED:
        yield f"{rng.choice(parts['opener'])}, {body}", label
    if rng.random() < JOINED and not body.endswith(("?", "？")):
        yield f"{body}, {rng.choice(closers)}", label
    if rng.random() < JOINED:
        yield ", ".join(rng.sample([body, rng.choice(parts["neighbour"]).rstrip(".!。")], 2)), label
    if rng.random() < 2 * JOINED and not body.endswith(("?", "？")):
        yield rng.choice(parts["frame"]).replace("…", body), label
    simple = _concepts(body).isdisjoint({"pause", "and", "but", "stop", "question", "not", "if"})
    if label != "none" and simple and rng.random() < JOINED:
        yield rng.choice(parts["hedge"]).replace("…", body), "none"
    conditional = (
        label.endswith(("promised", "on_arrival")) and not label.startswith(("discount", "any")) and "+" not in label
    )
    if conditional and _concepts(body).isdisjoint({"approve", "but", "stop", "promise"}) and rng.random() < 2 * JOINED:
        yield ", ".join(rng.sample([body, rng.choice(parts["condition"])], 2)), "none"


def _swap(text: str, label: str, names: str, rng: random.Random) -> Iterator[tuple[str, str]]:
    """The same line about another subject, unless the rest of it is about money or goods."""
    nouns = dict(zip(SWAPPED, names.split(", "), strict=True))
    for old, noun in nouns.items():
        parts = re.split(rf"(?<![a-z]){noun}(?![a-z])", text)
        if len(parts) != 2 or "+" in label or label.endswith("on_arrival") or not label.startswith((old, "none")):
            continue
        if _concepts(" ".join(parts)).isdisjoint(TOPICS | {"money", "amount", "card", "back", "provider", "variant"}):
            new = rng.choice([subject for subject in SWAPPED if subject != old])
            yield nouns[new].join(parts), label.replace(old, new)


def _concepts(text: str) -> frozenset[str]:
    return concepts_of(read(normalise(text)))


def _labelled(text: str, label: str) -> Iterator[Example]:
    found = list(clauses(normalise(text)))
    if label == "none":
        yield from (Example(clause, None, "none") for clause in found)
        return
    labels = [part.rpartition(" ")[::2] for part in label.split(" + ")]
    if len(labels) == 1:
        found = [max(found, key=lambda clause: _fit(clause, labels[0][0]))]
    if len(found) == len(labels):
        yield from (Example(each, name or None, stance) for each, (name, stance) in zip(found, labels, strict=True))


def _fit(clause: Clause, subject: str) -> tuple[bool, int, int]:
    """Which clause of a sentence its one label is meant for."""
    concepts = concepts_of(clause.words)
    return subject in concepts and "not" not in concepts, len(concepts & HINTS), len(concepts)
