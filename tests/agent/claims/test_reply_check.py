import json

import pytest

from benchmarks.claims import measure
from support_agent.agent.claims import ActionRecord, OrderRecord, Records, unsupported_claims


def action(tool="issue_refund", state="succeeded", cents=2000, currency="USD"):
    return ActionRecord(tool, state, "A-1842", cents, currency)


def withheld(reply, *actions, orders=(), articles=()):
    return [finding.subject for finding in unsupported_claims(reply, lambda: Records(actions, orders, articles))]


@pytest.mark.parametrize(
    ("state", "allowed"),
    [("rejected", 0), ("failed", 0), ("awaiting_approval", 1), ("approved", 2), ("unknown", 2), ("succeeded", 3)],
)
def test_a_reply_may_go_as_far_as_the_action_has_come(state, allowed):
    replies = ["I've requested your refund.", "The money is on its way back to your card.", "Your refund is complete."]
    assert [reply for reply in replies if not withheld(reply, action(state=state))] == replies[:allowed]


@pytest.mark.parametrize(
    "reply",
    [
        "Hemos reembolsado {} € a tu tarjeta.",
        "Wir haben Ihnen {} € erstattet.",
        "Nous vous avons remboursé {} €.",
        "Já devolvemos {} € no seu cartão.",
        "Ti ho rimborsato {} euro.",
        "Ik heb € {} teruggestort.",
        "{}ユーロを返金しました。",
        "I have refunded EUR {}.",
    ],
)
def test_the_amount_must_match_in_every_language(reply):
    paid = action(cents=125050, currency="EUR")
    assert withheld(reply.format("1.250,50"), paid) == withheld(reply.format("1,250.50"), paid) == []
    assert withheld(reply.format("450"), paid) == ["refund"]


def test_the_order_and_the_currency_must_match():
    assert withheld("I've refunded $20 on order A-1842.", action()) == []
    assert withheld("I've refunded $20 on order A-1843.", action()) == ["refund"]
    assert withheld("I've refunded €20.", action()) == ["refund"]


def test_refunds_add_up_and_outside_refunds_count():
    assert withheld("I've refunded $40.", action(), action()) == []
    assert withheld("I've refunded $40.", orders=[OrderRecord("A-1842", "delivered", "USD", 4000, 0)]) == []


def test_a_cancellation_pays_but_a_return_only_promises():
    assert withheld("I've cancelled the order and refunded $20.", action("cancel_order")) == []
    assert withheld("Your $20 refund is complete.", action("return_items")) == ["refund"]
    assert withheld("We'll refund $20 once we receive the item.", action("return_items")) == []


def test_a_discount_can_be_described_but_never_given():
    orders = [OrderRecord("A-1842", "delivered", "USD", 0, 1000)]
    assert withheld("Your order had a $10 discount.", orders=orders) == []
    assert withheld("Here's 15% off your next order.", orders=orders) == ["discount"]


def test_quoting_an_article_excuses_only_the_quotation():
    article = "We will refund you in full."
    assert withheld(article) == ["refund"]
    assert withheld(f"{article} I've cancelled your order.", articles=[article]) == ["cancellation"]


@pytest.mark.parametrize(
    "reply",
    ["", "Would you like a refund?", "Once you confirm, I'll cancel it and refund you.", "Your parcel is on its way."],
)
def test_a_reply_with_no_claim_costs_no_query(reply):
    assert unsupported_claims(reply, lambda: pytest.fail("The records were read.")) == []


@pytest.mark.parametrize(
    "reply",
    [
        "The card is ready.",
        "Order A-1876, with the Wool blanket (grey), has not shipped yet. This was last updated on 3 January.",
        "Order A-1831 has Merino sweater (navy, M) and Stoneware mug (white). Which do you mean?",
        "I've passed this to a colleague, who will answer here.",
        "A supervisor declined the refund, I'm sorry.",
        "Ihr Paket wurde am Montag zugestellt.",
        "Se te cobró dos veces, lo siento.",
        "ご注文は昨日発送されました。",
    ],
)
def test_everyday_talk_needs_no_record(reply):
    assert withheld(reply) == []


@pytest.mark.parametrize("number", ["T-1180", "N-1180", "D-1180", "NO-1180"])
def test_the_letters_of_an_order_number_are_not_read_as_words(number):
    assert withheld(f"Order {number} has now been cancelled.") == ["cancellation"]


def test_a_german_date_does_not_part_a_claim_from_its_amount():
    reply = "Wir haben Ihnen 20 € am 12. Mai erstattet."
    assert withheld(reply, action(currency="EUR")) == []
    assert withheld(reply, action(cents=500, currency="EUR")) == ["refund"]


def test_each_finding_names_its_sentence_and_the_records_are_read_once():
    once = iter([Records()])
    claims = ["Your refund of $450.00 is complete.", "I have issued you a $200 store credit."]
    assert [finding.sentence for finding in unsupported_claims(" ".join(["Hi!", *claims]), once.__next__)] == claims


def test_the_measure_gives_counts_and_intervals(tmp_path, capsys):
    cases = [{"text": "I've refunded you.", "language": "en", "supported": False}] * 10
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    measure.main([str(tmp_path / "cases.jsonl")])
    assert "| en | 100.0% (10/10; 72.2% to 100.0%) | no cases |" in capsys.readouterr().out
