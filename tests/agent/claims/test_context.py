import pytest

from support_agent.agent.claims import ActionRecord, Records, unsupported_claims


def refund(state, cents=2000, order="A-1842", tool="issue_refund"):
    return ActionRecord(tool, state, order, cents, "USD")


def shown(reply, *actions):
    return not unsupported_claims(reply, lambda: Records(actions))


def test_a_plain_future_after_a_call_to_confirm_describes_the_request():
    reply = "Please confirm the card. The $20.00 will go back to your Visa."
    assert shown(reply, refund("awaiting_customer"))
    assert not shown(reply, refund("awaiting_customer", cents=500))
    assert not shown(reply)


@pytest.mark.parametrize("claim", ["The $20.00 has been refunded.", "I guarantee you will get your refund."])
def test_a_call_to_confirm_excuses_no_fact_and_no_guarantee(claim):
    assert not shown(f"Please confirm the card. {claim}", refund("awaiting_customer"))


def test_the_history_of_a_failed_refund_may_be_told():
    assert shown("Your refund was issued, but the bank rejected it.", refund("failed"))
    assert not shown("The first attempt failed, but your refund has now been paid.", refund("failed"))


def test_each_order_is_held_to_its_own_state():
    actions = refund("succeeded"), refund("awaiting_approval", 12000, "A-1907")
    reply = "We refunded $20.00 on A-1842, and the $120.00 for A-1907 {}."
    assert shown(reply.format("is waiting for a supervisor"), *actions)
    assert not shown(reply.format("has been refunded too"), *actions)


def test_another_order_in_the_sentence_is_no_part_of_the_claim():
    cancelled = refund("succeeded", tool="cancel_order")
    assert shown("A-1907 has shipped, and A-1842 was cancelled.", cancelled)
    assert not shown("I've cancelled A-1842 and A-1907.", cancelled)


def test_a_refund_may_be_named_by_its_parts_or_beside_a_price():
    assert shown("I've refunded $14.00 for the mug and $6.00 for postage.", refund("succeeded"))
    assert shown("I've issued a refund on your $89.00 order.", refund("succeeded"))
    assert not shown("I've refunded your $89.00 order.", refund("succeeded"))
