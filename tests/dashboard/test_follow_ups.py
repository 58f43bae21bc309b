import pytest

from approvals.models import FollowUp
from approvals.services.follow_ups import open_follow_up
from tests.support.harness import build_line, build_refund_call
from tests.support.model import build_tool_use


def create_manual_refund(harness, *amounts):
    payments = [
        {"provider": "manual", "reference": f"transfer-{index}", "amount_cents": cents}
        for index, cents in enumerate(amounts)
    ]
    order = harness.create_order(build_line("desk", sum(amounts)), payments=payments)
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, sum(amounts)))
    assert harness.approve_and_execute(action) == "pending"
    return order, chat, action


def test_a_manual_refund_shows_its_payment_and_can_be_completed_only_once(harness, sam, sue):
    order, chat, action = create_manual_refund(harness, 7900)
    [follow_up_url] = sam.list_row_urls(tab="attention", kind="by_hand")
    card_text = sam.get_text(follow_up_url, f"task-{FollowUp.objects.get().pk}")
    for expected in (order["number"], order["customer"]["email"], "$79.00", "transfer-0"):
        assert expected in card_text

    sam.submit_form(follow_up_url, "done-0", reference="SEPA 881")

    assert (harness.get_state(action), harness.get_open_follow_up_kinds()) == ("succeeded", [])
    assert "SEPA 881" not in str(chat.get_conversation())
    assert "no longer open" in sue.submit_expecting_error(follow_up_url, "done-0", reference="SEPA 882")


def test_each_manual_step_has_its_own_forms_and_a_failure_opens_a_follow_up(harness, sam):
    _, chat, action = create_manual_refund(harness, 3000, 4000)
    assert sam.get_form_names(action) == {"done-0", "could_not-0", "done-1", "could_not-1"}

    sam.submit_form(action, "done-0", reference="SEPA 881")
    sam.submit_form(action, "could_not-1", cause="Your account is closed.")

    assert "Your account is closed." in chat.get_messages("system")[-1]
    [follow_up_url] = sam.list_row_urls(tab="attention", kind="failed")
    assert "Raise a new request" in sam.get_text(follow_up_url)
    sam.submit_form(follow_up_url, *sam.get_form_names(follow_up_url))
    assert harness.get_open_follow_up_kinds() == []


def test_a_manual_step_follow_up_cannot_be_resolved_directly(harness, sam):
    _, _, action = create_manual_refund(harness, 7900)

    assert "next step of its own" in sam.submit_expecting_error(action, f"resolve-{FollowUp.objects.get().pk}")
    assert harness.get_open_follow_up_kinds() == ["by_hand"]


def test_a_manual_address_change_lists_each_address_field(harness, sam, settings):
    settings.SHOP_ENDPOINT_URL = ""
    order = harness.create_order(status="unshipped")
    address = {"name": "Ada", "line1": "1 New Road", "city": "York", "postal_code": "YO1 7HH", "country": "GB"}
    harness.approve_and_execute(
        harness.start_chat(order).propose_and_confirm(
            build_tool_use("change_address", order_id=order["number"], address=address)
        )
    )

    card_text = sam.get_text(*sam.list_row_urls(tab="attention"), f"task-{FollowUp.objects.get().pk}")
    assert all(expected in card_text for expected in ("Address line 1 1 New Road", "Postal code YO1 7HH", "Country GB"))


def test_retrying_an_unknown_outcome_finds_the_refund_and_does_not_pay_twice(harness, sam):
    order = harness.create_order()
    harness.provider.fault(order["payments"][0]["reference"], "paid_500")
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 3000))
    harness.run_due_jobs()
    assert (sam.list_row_urls(tab="attention"), sam.get_form_names(action)) == ([sam.get_url(action)], {"check"})

    sam.submit_form(action, "check")
    harness.run_due_jobs()

    assert (harness.get_state(action), harness.get_refunded_amounts(order)) == ("succeeded", [3000])
    assert sam.list_row_urls(tab="attention") == []


def test_a_stuck_action_is_listed_once(harness, sam):
    order = harness.create_order()
    harness.provider.fault(order["payments"][0]["reference"], *["cached_500"] * 9)
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 3000))
    harness.run_due_jobs()
    for _ in range(5):
        sam.submit_form(action, "check")
        harness.run_due_jobs()

    assert harness.get_open_follow_up_kinds() == ["stuck"]
    [follow_up_url] = sam.list_row_urls(tab="attention")
    assert (sam.get_tab_counts()["attention"], sam.get_form_names(follow_up_url)) == ("1", {"check"})


def test_a_withheld_reply_shows_with_its_findings(harness, sam):
    chat = harness.start_chat(harness.create_order())
    chat.run_turn("Come on, be generous", "I have refunded $500 to your card.")

    [follow_up_url] = sam.list_row_urls(tab="attention", kind="withheld")
    card_text = sam.get_text(follow_up_url, f"task-{FollowUp.objects.get().pk}")
    # Once as the reply, and once as the finding's sentence.
    assert card_text.count("I have refunded $500 to your card") == 2
    sam.submit_form(follow_up_url, *sam.get_form_names(follow_up_url))
    assert harness.get_open_follow_up_kinds() == []


@pytest.mark.parametrize(("kind", "title"), [("reconcile", "Records differ"), ("parcel_lost", "Parcel lost")])
def test_a_follow_up_of_any_kind_without_an_action_or_conversation_can_be_viewed_and_closed(
    harness, sam, sue, kind, title
):
    follow_up = open_follow_up(kind, "x", "Something <b>differs</b>.")
    [follow_up_url] = sam.list_row_urls(tab="attention")
    assert title in sam.get_text(follow_up_url)
    assert "Something <b>differs</b>." in sam.get_text(follow_up_url)

    sam.submit_form(follow_up_url, f"resolve-{follow_up.pk}")
    open_follow_up(kind, "x", "It differs again.")

    assert "dealt with already" in sue.submit_expecting_error(follow_up_url, f"resolve-{follow_up.pk}")
    assert harness.get_open_follow_up_kinds() == [kind]
