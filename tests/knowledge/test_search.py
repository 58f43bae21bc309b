"""The articles, the questions and their expected answers are model-written and model-labelled."""

import pytest

from support_agent.knowledge.search import Passage, search_passages
from support_agent.policy.models import Article

ARTICLES = {
    "Returns": """Items must be unused and in their original packaging, with the tags on.

Return postage is free within the US: we email you a prepaid label. From elsewhere, you pay the carrier yourself.

Final sale items, underwear and personalised goods cannot be returned.""",
    "Refunds": """Refunds go back to the original payment method. Banks take 5 to 10 business days to show them.

Gifts are refunded as store credit, which never expires.""",
    "Shipping": """Standard delivery takes 3 to 5 business days and costs $6. It is free on orders over $75.

Express delivery arrives the next business day if you order before noon.

International orders

We ship to Canada, the UK and the EU. Customs duties are paid by the recipient.

We cannot deliver to:

- PO boxes
- military addresses""",
    "Damaged or missing parcels": """If something arrives damaged, send us a photo within 7 days and we will replace it.

A parcel counts as lost once its tracking has not moved for 10 days.""",
    "Warranty": "Lamps and furniture have a two-year warranty against manufacturing defects. Wear is not covered.",
    "Payments": """We accept Visa, Mastercard, PayPal and Apple Pay. Your card is charged when you order.

One discount code can be used per order. Codes cannot be added afterwards.""",
    "Changing an order": "You can cancel an order or change its address until it has shipped.",
    "Deliveries to the café": "Wholesale crème brûlée torches are sold in boxes of twelve.",
    "返品について": "返品の送料はお客様のご負担となります。",
}
EXPECTED_EXCERPTS = {
    "Who pays for return shipping?": "prepaid label",
    "return shipping cost": "prepaid label",
    "Do I need the original packaging?": "original packaging",
    "can I return final sale items": "Final sale",
    "personalized items return": "personalised",
    "How long does a refund take?": "5 to 10 business days",
    "when will I get my money back": "5 to 10 business days",
    "Does store credit expire?": "never expires",
    "how long is the return window": "within 30 days",
    "return deadline": "within 30 days",
    "How much is shipping?": "costs $6",
    "free shipping threshold": "over $75",
    "shipping time": "3 to 5 business days",
    "Do you have next day delivery?": "Express",
    "Do you ship internationally?": "Canada",
    "shipping abroad": "Canada",
    "who pays customs": "Customs duties",
    "Can you deliver to a PO box?": "We cannot deliver to:\n- PO boxes",
    "My lamp arrived broken": "send us a photo",
    "my package is lost": "counts as lost",
    "Is there a guarantee?": "two-year",
    "warranties": "two-year",
    "Can I pay with PayPal?": "PayPal",
    "can I use two coupons": "discount code",
    "promo code after ordering": "discount code",
    "cancellation": "cancel an order",
    "Hi there, I've just moved house and I'd like to change my address, thanks!": "change its address",
    "creme brulee": "torches",
    "返品の送料": "ご負担",
}
UNCOVERED_QUESTIONS = [
    "Do you price match?",
    "Is there a student discount programme for teachers?",
    "loyalty points",
    "Can I order by fax or telegram?",
    "interest on instalments",
    "do you offer an internship",
    "What is your policy?",
    "",
]


@pytest.fixture
def shop_articles(db):
    Article.objects.bulk_create(Article(title=title, body=body) for title, body in ARTICLES.items())


def test_search_returns_the_passage_that_answers_each_question(shop_articles):
    results = {question: [passage.text for passage in search_passages(question)] for question in EXPECTED_EXCERPTS}

    misses = {
        question: texts
        for question, texts in results.items()
        if not any(EXPECTED_EXCERPTS[question] in text for text in texts)
    }
    assert misses == {}
    not_ranked_first = [question for question, texts in results.items() if EXPECTED_EXCERPTS[question] not in texts[0]]
    assert len(not_ranked_first) <= 3


def test_search_returns_nothing_for_uncovered_questions(shop_articles):
    assert {question: passages for question in UNCOVERED_QUESTIONS if (passages := search_passages(question))} == {}


def test_a_passage_has_the_title_and_current_revision_of_its_article(shop_articles):
    Article.objects.filter(title="Warranty").update(body="Lamps have a five-year warranty.", revision=2)

    assert search_passages("warranty") == [Passage("Warranty", 2, "Lamps have a five-year warranty.")]
