"""Turns a sentence into words, each tagged with concepts that all the languages share.

A line of lexicon/LANGUAGE.txt is `concept: term term ...`. In a term, `*` at either end stands for the rest of the
word and `_` joins a phrase, which takes the place of its words: "no problem" is a courtesy and holds no negation.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

LEXICON = Path(__file__).with_name("lexicon")
LANGUAGES = ("en", "es", "de", "fr", "pt", "it", "nl", "ja")
LONGEST_PHRASE = 4
LONGEST_WORD = 32
JAPANESE = "\u3040-\u30ff\u3400-\u9fff"
UNSEEN = re.compile("[*_`~\u00ad\u200b-\u200f\u2060\ufeff]")

Concepts = dict[str, tuple[str, ...]]


class Word(NamedTuple):
    text: str
    concepts: tuple[str, ...]
    start: int
    end: int


def normalise(text: str) -> str:
    """Lower case, without Markdown emphasis or invisible characters, and with one kind of digit, space and dash."""
    plain = " ".join(UNSEEN.sub("", unicodedata.normalize("NFKC", text)).lower().split())
    return plain.replace("\u2010", "-").replace(" - ", " — ").replace("--", "—")


def read(sentence: str) -> list[Word]:
    """The words of a normalised sentence, in whichever language knows most of them."""
    matches = list(_word_pattern().finditer(sentence))
    texts = [match.lastgroup or match[0][:LONGEST_WORD] for match in matches]
    known = [_look_up(text) for text in texts]
    votes = Counter(language for text in texts for language in _speakers(text))
    language = max(LANGUAGES, key=votes.__getitem__)
    words, index = [], 0
    while index < len(texts):
        text, concepts, length = texts[index], known[index].get(language) or known[index].get("all", ()), 1
        for size in range(LONGEST_PHRASE, 1, -1) if text in _phrase_openers() else ():
            phrase = texts[index : index + size]
            if len(phrase) == size and (found := _terms().get(f"<{'_'.join(phrase)}>", {}).get(language)):
                text, concepts, length = "_".join(phrase), found, size
                break
        words.append(Word(text, concepts, matches[index].start(), matches[index + length - 1].end()))
        index += length
    return words


@cache
def _terms() -> dict[str, Concepts]:
    """Each term's concepts by language. `<` and `>` mark the ends of a word."""
    terms: dict[str, Concepts] = defaultdict(dict)
    for language in ("all", *LANGUAGES):
        for line in (LEXICON / f"{language}.txt").read_text(encoding="utf-8").splitlines():
            concept, *entries = line.split()
            for entry in entries:
                meanings = terms[f"<{entry}>".replace("<*", "").replace("*>", "")]
                meanings[language] = (*meanings.get(language, ()), concept.rstrip(":"))
    return dict(terms)


@cache
def _phrase_openers() -> frozenset[str]:
    return frozenset(term[1:].partition("_")[0] for term in _terms() if "_" in term)


@cache
def _word_pattern() -> re.Pattern[str]:
    # Japanese has no spaces: its words are the lexicon's longest match, or else single characters.
    japanese = sorted((term[1:-1] for term in _terms() if re.search(f"[{JAPANESE}]", term)), key=len, reverse=True)
    kinds = (
        # A match of a named group reads as that name: SORRY15 is "promocode", and the T of T-1180 is no word.
        r"(?P<promocode>[a-z]{4,12}\d?[05](?![a-z\d]))",
        r"(?P<ordernumber>[a-z]{1,3}-\d+|[a-z]{1,3}\d{3,})",
        r"(?P<numeral>\d+(?:[.,–]\d+)*)",
        rf"[^\W\d{JAPANESE}]+",
        rf"(?=[{JAPANESE}])(?:{'|'.join(japanese)})",
        r"[^\s'’\".。!-]",
    )
    return re.compile("|".join(kinds))


@lru_cache(maxsize=16384)
def _look_up(word: str) -> Concepts:
    marked, terms = f"<{word}>", _terms()
    found: Concepts = {}
    for start in range(len(marked)):
        for end in range(start + 2, len(marked) + 1):
            for language, concepts in terms.get(marked[start:end], {}).items():
                found[language] = tuple(dict.fromkeys(found.get(language, ()) + concepts))
    return found


@lru_cache(maxsize=16384)
def _speakers(word: str) -> tuple[str, ...]:
    """A vote for each language that knows the word, and more where it knows how the word starts, most if it is long."""
    terms, marked = _terms(), f"<{word}>"
    whole = {language for end in range(2, len(marked) + 1) for language in terms.get(marked[:end], ())}
    return (*_look_up(word), *whole, *(whole if len(word) > 5 else ()))
