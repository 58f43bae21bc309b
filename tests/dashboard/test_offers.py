from uuid import UUID

import pytest
from pydantic import ValidationError

from approvals.exceptions import Conflict, NotAllowed
from approvals.journal.models import Entry
from approvals.models import Action
from support_agent.agent.services.erasure import erase_customer
from support_agent.shop.models import Customer
from support_agent.tools.services.offers import propose_staff_action, renew_expired_action
from tests.support.harness import assert_ok, build_line, build_refund_call, run_concurrently
from tests.support.model import build_tool_use


def get_latest_action(chat):
    return chat.get_conversation()["actions"][-1]


def post_counter_offer(inbox, action, amount, tool="issue_refund"):
    return inbox.post(action, "counter", tool=tool, amount=amount, reason="One of the two parcels arrived.")


def raise_refund(chat, order, staff, cents=5000, tool="issue_refund"):
    customer = Customer.objects.get(conversations=chat.id)
    return propose_staff_action(customer.pk, UUID(chat.id), staff.user, tool, build_refund_call(order, cents)["input"])


def test_a_counter_offer_replaces_the_action_and_pays_the_lower_amount(harness, sam, refund_factory):
    order, chat, original = refund_factory(8000)
    tool_call_entry = Entry.objects.get(kind="tool_call", tool="issue_refund")

    assert post_counter_offer(sam, original, "50").status_code == 302
    harness.run_due_jobs()
    offer = get_latest_action(chat)
    assert harness.get_state(original) == "rejected"
    assert (offer["state"], offer["amount_cents"]) == ("awaiting_customer", 5000)
    assert harness.get_refunded_amounts(order) == []

    assert chat.confirm_action(offer)["state"] == "approved"  # the offer includes its author's vote
    harness.run_due_jobs()
    assert chat.get_tool_error(build_refund_call(order, 3000, "not_received")) == "ALREADY_REJECTED"
    harness.run_due_jobs()

    assert harness.get_refunded_amounts(order) == [5000]
    assert Entry.objects.get(pk=tool_call_entry.pk).details["arguments"]["amount_cents"] == 8000
    model_input = str(harness.model.requests[-1]["messages"])
    assert f"A supervisor replaced request {original['id']} with their own offer, {offer['id']}" in model_input
    assert "$50.00 has been refunded" in model_input
    assert sam.get_url(offer) in sam.get_html(original)


def test_store_credit_can_be_offered_for_the_whole_amount(harness, sam, refund_factory):
    order, chat, original = refund_factory(8000)
    post_counter_offer(sam, original, "80,00", "issue_store_credit")
    chat.confirm_action(get_latest_action(chat))
    harness.run_due_jobs()

    assert harness.get_refunded_amounts(order) == []
    assert "$80.00 of store credit has been issued" in chat.get_messages("system")[-1]


def test_a_refund_of_the_full_credit_amount_is_not_a_valid_counter_offer(harness, sam):
    order = harness.create_order(build_line("desk", 45000))
    original = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 45000, tool="issue_store_credit"))

    assert "less money" in sam.extract_errors(post_counter_offer(sam, original, "450"))


@pytest.mark.parametrize("amount", ["80", "80.01", "0", "-5", "1,000", "5.001", "1e1", "NaN", "ten", "", "9" * 13])
def test_an_invalid_counter_offer_leaves_the_action_awaiting_approval(harness, sam, refund_factory, amount):
    _, _, original = refund_factory(8000)

    assert post_counter_offer(sam, original, amount).status_code in (400, 409)
    assert (harness.get_state(original), Action.objects.count()) == ("awaiting_approval", 1)


@pytest.mark.parametrize(
    ("currency", "amount", "cents"),
    [("USD", "12,5", 1250), ("EUR", " 12.05 ", 1205), ("JPY", "300", 300), ("KWD", "1,250", 1250), ("ISK", "3", 300)],
)
def test_amounts_are_parsed_in_major_units_with_a_decimal_comma_or_point(sam, refund_factory, currency, amount, cents):
    _, chat, original = refund_factory(8000, currency=currency)
    post_counter_offer(sam, original, amount)
    assert get_latest_action(chat)["amount_cents"] == cents


def test_a_denied_counter_offer_does_not_reject_the_action(harness, sam):
    order = harness.create_order(build_line("desk", 9000), days_ago=40)
    original = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 9000, tool="issue_store_credit"))

    assert "window" in sam.extract_errors(post_counter_offer(sam, original, "50"))
    assert harness.get_state(original) == "awaiting_approval"


def test_a_large_offer_still_needs_a_second_supervisor(harness, sam, sue, refund_factory):
    _, chat, original = refund_factory(200000)
    post_counter_offer(sam, original, "1500")
    offer = chat.confirm_action(get_latest_action(chat))

    assert offer["state"] == "awaiting_approval"
    assert "different supervisor" in sam.submit_expecting_error(offer, "approve")
    sue.submit_form(offer, "approve")
    assert harness.get_state(offer) == "approved"


def test_concurrent_counter_offers_create_one_offer(harness, sam, sue, refund_factory):
    _, _, original = refund_factory(8000)
    responses = run_concurrently(
        lambda: post_counter_offer(sam, original, "50"), lambda: post_counter_offer(sue, original, "40")
    )

    assert (sorted(response.status_code for response in responses), Action.objects.count()) == ([302, 409], 2)


def test_only_payouts_accept_a_counter_offer(harness, sam):
    order = harness.create_order(status="unshipped")
    original = harness.start_chat(order).propose_and_confirm(
        build_tool_use("cancel_order", order_id=order["number"], reason="other")
    )

    assert "counter" not in sam.get_form_names(original)
    assert "refund or store credit" in sam.extract_errors(post_counter_offer(sam, original, "5"))


def test_a_staff_proposal_needs_confirmation_and_another_supervisors_approval(harness, sam, sue):
    order = harness.create_order()
    chat = harness.start_chat(order)
    raise_refund(chat, order, harness.sam)
    action = chat.confirm_action(get_latest_action(chat))

    assert "You raised this request" in sam.submit_expecting_error(action, "approve")
    sue.submit_form(action, "approve")
    harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == [5000]


def test_the_author_of_an_action_cannot_approve_its_counter_offer(harness, sam, sue):
    order = harness.create_order(build_line("desk", 200000))
    chat = harness.start_chat(order)
    raise_refund(chat, order, harness.sam, 200000)
    post_counter_offer(sue, chat.confirm_action(get_latest_action(chat)), "1999")
    offer = chat.confirm_action(get_latest_action(chat))

    assert "You raised this request" in sam.submit_expecting_error(offer, "approve")


def test_a_duplicate_staff_proposal_is_a_conflict(harness):
    order = harness.create_order(build_line("desk", 45000))
    chat = harness.start_chat(order)
    raise_refund(chat, order, harness.sam)

    with pytest.raises(Conflict, match="already waits"):
        raise_refund(chat, order, harness.sue)
    raise_refund(chat, order, harness.sue, 6000)
    assert [action["amount_cents"] for action in chat.get_conversation()["actions"]] == [5000, 6000]


def test_a_staff_proposal_fails_for_an_auditor_an_unoffered_tool_or_an_erased_customer(harness):
    order = harness.create_order()
    chat = harness.start_chat(order)
    with pytest.raises(NotAllowed):
        raise_refund(chat, order, harness.auditor)
    for tool in ("refund_return", "get_order", "no_such_tool"):
        with pytest.raises(Conflict, match="can be raised"):
            raise_refund(chat, order, harness.sam, tool=tool)
    with pytest.raises(ValidationError):
        raise_refund(chat, order, harness.sam, 0)
    erase_customer(Customer.objects.get(conversations=chat.id), actor="system")
    with pytest.raises(Conflict, match="erased"):
        raise_refund(chat, order, harness.sam)

    assert not Action.objects.exists()


def test_renewal_is_idempotent_and_keeps_the_original_date_for_the_refund_window(harness):
    order = harness.create_order(days_ago=29.99)
    chat = harness.start_chat(order)
    expired_action = chat.propose_action(build_refund_call(order, 2000))
    assert chat.post(f"/actions/{expired_action['id']}/ask-again").status_code == 409

    with harness.travel_forward(minutes=61):
        harness.run_due_jobs()
        renewed, renewed_again = (renew_expired_action(Action.objects.get(pk=expired_action["id"])) for _ in range(2))
        assert renewed == renewed_again
        assert_ok(harness.start_chat(order).submit_decision("confirm", {"id": renewed.pk, "digest": renewed.digest}))
        harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == [2000]
