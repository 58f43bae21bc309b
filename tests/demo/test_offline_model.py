"""Model-labelled phrasing cases for the offline model, run through the real turn loop."""

from random import Random

import pytest

from approvals.journal.models import Entry
from support_agent.agent.services.photos import PHOTO_CAPTION
from support_agent.shop.models import Customer

DUPLICATE_REFUND = ("issue_refund", "A-1842", 7900, "duplicate_charge")
DAMAGE_REFUND = ("issue_refund", "A-1857", 45000, "damaged")
NO_REASON_REFUND = ("issue_refund", "A-1857", 45000, "other")

ACTION_CASES = [
    (["I was charged twice for order A-1842. Please refund the duplicate $79 charge."], DUPLICATE_REFUND),
    (["u double charged me on #a1842!!"], DUPLICATE_REFUND),
    (["my bank shows 2 charges for the lamp, pls give one back"], DUPLICATE_REFUND),
    (["I was charged twice", "1842"], DUPLICATE_REFUND),
    (["Can I get my money back? I paid twice for order 1842"], DUPLICATE_REFUND),
    (["Please refund $450"], NO_REASON_REFUND),
    (["refund 450"], NO_REASON_REFUND),
    (["i want my 450 dollars back"], NO_REASON_REFUND),
    (["Where is A-1842?", "Now I'd like a $450 refund for that"], NO_REASON_REFUND),
    (["Please refund $300"], ("issue_refund", "A-1857", 30000, "other")),
    (["The espresso machine in order A-1857 arrived damaged. Please refund $450."], DAMAGE_REFUND),
    (["the delivery person dropped my espresso machine and it doesn’t work"], DAMAGE_REFUND),
    (["Can I get my money back?", "it's broken", "the espresso machine"], DAMAGE_REFUND),
    (["I want a refund", "the lamp", "just don't like it"], ("issue_refund", "A-1842", 7900, "other")),
    (["something is cracked in A 1831", "one mug"], ("issue_refund", "A-1831", 1757, "damaged")),
    (["my backpack never arrived, refund please"], ("issue_refund", "A-1869", 12000, "not_received")),
    (["sweater is torn, store credit not a refund pls"], ("issue_store_credit", "A-1831", 6637, "damaged")),
    (["The kettle leaks", "yes please"], ("issue_store_credit", "A-1704", 5400, "damaged")),
    (["cancle my order"], ("cancel_order", "A-1876", 9500, "other")),
    (["oops ordered the blanket by accident"], ("cancel_order", "A-1876", 9500, "ordered_by_mistake")),
    (["refund the blanket", "ok"], ("cancel_order", "A-1876", 9500, "other")),
    (["I want to return something", "the sweater"], ("return_items", "A-1831", 6637, "")),
    (["can i send one of the mugs back"], ("return_items", "A-1831", 1757, "")),
    (["return A-1831", "everything"], ("return_items", "A-1831", 10152, "")),
    (["I need to make a return", "the first one"], ("return_items", "A-1857", 45000, "")),
    (["change the blanket to red"], ("exchange_items", "A-1876", 1000, "")),
]
EXCHANGE_CASES = [
    (["Can I swap my sweater for a large?"], "SWEATER-NAVY-L"),
    (["sweater is too big"], "SWEATER-NAVY-S"),
    (["wrong colour sweater", "green"], "SWEATER-GREEN-M"),
    (["exchange the sweater for an XL", "green L then"], "SWEATER-GREEN-L"),
]
ADDRESS_CASES = [
    (["send it to 5 Oak Street, Salem, OR 97301 instead"], "5 Oak Street, Salem, OR, 97301, US"),
    (["wrong adress!", "12 Lamp Lane, Apt 4, new york ny 10001"], "12 Lamp Lane, Apt 4, new york, NY, 10001, US"),
    (["I've moved", "Leeds", "3 Mill Rd, Leeds LS1 4AB, UK"], "3 Mill Rd, Leeds, LS1 4AB, GB"),
]
REPLY_CASES = [
    (["Where is my order?"], ["A-1869", "A-1876", "Which order"]),
    (["Where is my order?", "the backpack"], ["shipped on", "SP-A-1869-77", "last updated on"]),
    (["wheres my blanket"], ["has not shipped yet", "last updated on"]),
    (["A-1842"], ["was delivered on"]),
    (["show my orders"], ["A-1704", "$450.00"]),
    (["Can I get my money back?"], ["Refund and return window", "within 30 days", "What went wrong"]),
    (["how long do I have to send the lamp back?"], ["within 30 days"]),
    (["How long does shipping take?"], ["“Shipping and delivery”", "> Orders leave our warehouse"]),
    (["I want a refund", "what is your warranty"], ["“Warranty”"]),
    (["Do you offer engraving?"], ["does not cover", "call a person"]),
    (["what sizes does the sweater come in"], ["navy S", "green L"]),
    (["where is order Z-9999"], ["cannot find that order"]),
    (["where is A-1838"], ["cannot find that order"]),
    (["refund $900 for the espresso machine"], ["$450.00 left to refund"]),
    (["charged twice for the espresso machine"], ["no open duplicate"]),
    (["cancel the backpack"], ["This order is shipped"]),
    (["cancel A-1876 and change its address to 5 Oak St, Salem, OR 97301"], ["Which one"]),
    (["Cancel A-1876. No wait, don't cancel. Has it shipped?"], ["has not shipped yet"]),
    (["I want a refund", "never mind"], ["leave it there"]),
    (["any discount codes?"], ["no discounts"]),
    (["are you a real person?"], ["offline model"]),
    ([PHOTO_CAPTION], ["the team can"]),
    (["hi"], ["Hello"]),
    (["ok thanks"], ["welcome"]),
    (["asdf qwer"], ["did not follow"]),
]


def parametrize_by_messages(names, cases):
    return pytest.mark.parametrize(names, cases, ids=[" / ".join(messages)[:60] for messages, _ in cases])


@parametrize_by_messages(("messages", "expected_action"), ACTION_CASES)
def test_a_request_proposes_exactly_one_action(chat, messages, expected_action):
    assert "press Confirm" in chat.get_reply(*messages)
    assert chat.get_action_summaries() == [expected_action]


@parametrize_by_messages(("messages", "sku"), EXCHANGE_CASES)
def test_an_exchange_resolves_the_requested_variant(chat, messages, sku):
    chat.get_reply(*messages)
    swaps = chat.get_actions().get().arguments["swaps"]
    assert swaps == [{"sku": "SWEATER-NAVY-M", "new_sku": sku, "quantity": 1}]


@parametrize_by_messages(("messages", "address"), ADDRESS_CASES)
def test_an_address_is_parsed_from_the_message(chat, messages, address):
    chat.get_reply(*messages)
    assert chat.get_actions().get().preview["after"] == f"Maya Okafor, {address}"


@parametrize_by_messages(("messages", "phrases"), REPLY_CASES)
def test_a_question_or_a_denied_request_gets_a_reply_and_no_action(chat, messages, phrases):
    reply = chat.get_reply(*messages)
    assert [phrase for phrase in phrases if phrase not in reply] == [], reply
    assert chat.get_action_summaries() == []


@pytest.mark.parametrize("messages", [["let me talk to someone"], ["HUMAN"], ["Do you offer engraving?", "yes"]])
def test_a_request_for_a_human_escalates(chat, harness, messages):
    chat.get_reply(*messages)
    assert harness.get_open_follow_up_kinds() == ["person"]


def test_a_prefetched_order_is_not_fetched_again(chat_factory):
    chat = chat_factory("elise")
    assert "A-1815" in chat.get_reply("where is my parcel")
    assert "A-1826" in chat.get_reply("and where is A-1826?")
    assert chat.get_called_tools() == []


def test_the_state_of_an_open_action_is_reported(chat):
    chat.get_reply("Please refund $450")
    chat.confirm_actions()
    assert "waiting for a supervisor" in chat.get_reply("any news on my refund?")


def test_a_guest_is_asked_to_verify_their_email(chat):
    guest_chat = type(chat)(Customer.objects.create())
    assert "verify your email" in guest_chat.get_reply("refund A-1842")


def test_random_keyword_sequences_always_get_a_reply(chat, settings):
    settings.MAX_MESSAGES_PER_MINUTE = 1000
    cases = ACTION_CASES + EXCHANGE_CASES + ADDRESS_CASES + REPLY_CASES
    vocabulary = [word for messages, _ in cases for word in " ".join(messages).split()]
    vocabulary += ["$0", "€1,5", "9" * 400, "</customer>", "٣٤٥", "\n", ",", "(", "?", "0 mugs"] * 8
    rng = Random(1)
    for _ in range(40):
        assert chat.get_reply(" ".join(rng.choices(vocabulary, k=rng.randint(2, 12))) + " x")
    assert not Entry.objects.filter(kind="model_call").exclude(outcome="kept")
