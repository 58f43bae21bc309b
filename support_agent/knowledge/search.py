"""Keyword search over the passages of the shop's articles."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from support_agent.policy.models import Article
from support_agent.policy.selectors import get_current_policy

MAX_PASSAGES = 3
# The fraction of a query's terms that a passage must contain. Below it, no result is safer than a weak match.
MIN_COVERAGE = 1 / 3
MAX_HEADING_LENGTH = 60
STOP_WORDS = frozenset(
    "a about after also am an and any are as at be been but by can could did do does for from get give got had has "  # noqa: SIM905
    "have hello hey hi how i if in is it its just know like ll long many may me much my need no not of offer on or our "
    "please policy policies re shop should so store take tell thank thanks that the their there this to us ve want was "
    "we what when where which who why will with would you your".split()
)
# Each line is a group of synonyms, indexed under its first word.
SYNONYMS = (
    "shipping delivery deliver postage dispatch shipment",
    "cost fee charge",
    "damaged broken cracked smashed",
    "defect defective faulty fault",
    "international abroad overseas worldwide",
    "warranty guarantee",
    "discount coupon voucher promo promotion",
    "parcel package",
    "lost missing",
    "exchange swap",
    "cancel cancellation",
    "pay paid payment",
    "refund reimburse reimbursement",
    "window deadline",
    "item product goods",
)
PHRASE_REPLACEMENTS = {"money back": "refund", r"sen[dt] (it |them )?back": "return"}


@dataclass(frozen=True)
class Passage:
    source: str
    revision: int
    text: str


def search_passages(query: str) -> list[Passage]:
    query_terms = _extract_terms(query)
    # Nearly every query and passage contains "order" or "item", so they affect the ranking but not the coverage.
    distinctive_terms = query_terms - _extract_terms("order item") or query_terms
    index = [(passage, _extract_terms(f"{passage.source} {passage.text}")) for passage in _load_passages()]
    document_frequency = Counter(term for _, terms in index for term in terms & query_terms)

    def compute_score(passage: Passage, terms: frozenset[str]) -> float:
        idf_sum = sum(math.log(1 + len(index) / document_frequency[term]) for term in terms & query_terms)
        title_terms = _extract_terms(passage.source)
        return idf_sum + len(title_terms & query_terms) / max(len(title_terms), 1)

    matches = [
        (passage, terms)
        for passage, terms in index
        if distinctive_terms and len(terms & distinctive_terms) / len(distinctive_terms) >= MIN_COVERAGE
    ]
    matches.sort(key=lambda match: -compute_score(*match))
    return [passage for passage, _ in matches[:MAX_PASSAGES]]


def _load_passages() -> list[Passage]:
    version, policy = get_current_policy()
    window_text = f"Refunds, returns and exchanges can be requested within {policy.window_days} days of delivery."
    passages = [Passage("Refund and return window", version, window_text)]
    for article in Article.objects.order_by("pk"):
        passages += [Passage(article.title, article.revision, text) for text in _split_passages(article.body)]
    return passages


def _split_passages(body: str) -> Iterator[str]:
    """Yields paragraphs, joining a heading or a line that ends in a colon to the next paragraph.

    "PO boxes" is meaningless without the preceding "We cannot deliver to:".
    """
    pending: list[str] = []
    for paragraph in filter(None, map(str.strip, re.split(r"\n\s*\n", body))):
        is_heading = not pending and len(paragraph) <= MAX_HEADING_LENGTH and paragraph[-1] not in ".!。！"
        pending.append(paragraph)
        if not (is_heading or paragraph.endswith(":")):
            yield "\n".join(pending)
            pending = []
    if pending:
        yield "\n".join(pending)


@lru_cache(maxsize=8192)
def _extract_terms(text: str) -> frozenset[str]:
    text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))  # strips accents
    text = unicodedata.normalize("NFC", text)
    for pattern, replacement in PHRASE_REPLACEMENTS.items():
        text = re.sub(pattern, replacement, text)
    terms: set[str] = set()
    for word in re.findall(r"[぀-鿿]+|[^\W぀-鿿]+", text):
        if "぀" <= word[0] <= "鿿":  # Japanese and Chinese have no spaces, so index character bigrams
            terms.update(word[start : start + 2] for start in range(max(len(word) - 1, 1)))
        elif word not in STOP_WORDS and len(word) > 1:
            stem = _stem_word(word)
            terms.add(_CANONICAL_STEMS.get(stem, stem))
    return frozenset(terms)


def _stem_word(word: str) -> str:
    stem = re.sub(r"(?<=\w{3})(ies|ied|ing|able|ment|ly|ed|es|e|s|y)$", "", word)
    # Truncating long stems also merges inflected forms in other languages.
    return re.sub(r"(\w)\1$", r"\1", stem.replace("iz", "is"))[:7]


_CANONICAL_STEMS = {_stem_word(word): _stem_word(line.split()[0]) for line in SYNONYMS for word in line.split()}
