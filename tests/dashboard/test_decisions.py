import pytest
from django.test import Client

from approvals.journal.models import Entry
from approvals.models import Vote
from tests.support.harness import assert_ok, build_refund_call, run_concurrently
from tests.support.model import build_tool_use


def test_an_action_page_shows_its_effect_and_rule_and_separates_records_from_unverified_claims(
    harness, sam, refund_factory
):
    order, chat, action = refund_factory()

    assert sam.get_text(action, "case-title") == f"Refund $450.00 for order {order['number']}"
    assert "over the $100.00 limit" in sam.get_text(action, "why")
    records, claims = sam.get_text(action, "records"), sam.get_text(action, "claims")
    assert order["payments"][0]["reference"] in records
    assert "Unverified" in claims
    assert "Could you help with this?" in claims
    assert "Could you help" not in records
    assert "Paid $450.00 Given back $0.00 Requested $450.00 Left $0.00" in records
    assert f"Approve: Refund $450.00 for order {order['number']}" in sam.get_text(action, "approve")
    assert f'href="/audit/conversations/{chat.id}/"' in sam.get_html(action)


def test_customer_quotes_omit_messages_about_an_earlier_action(harness, sam):
    order = harness.create_order()
    chat = harness.start_chat(order)
    chat.run_turn("The shade is torn", build_refund_call(order, 1000))
    chat.run_turn("The bulb is dead", build_refund_call(order, 500))

    claims = sam.get_text(chat.get_conversation()["actions"][-1], "claims")
    assert ("The bulb is dead" in claims, "The shade is torn" in claims) == (True, False)


def test_an_approval_pays_and_moves_the_action_through_the_tabs(harness, sam, refund_factory):
    order, _, action = refund_factory()
    assert sam.list_row_urls() == [sam.get_url(action)]

    sam.submit_form(action, "approve")
    assert (sam.list_row_urls(), sam.list_row_urls(tab="running")) == ([], [sam.get_url(action)])

    harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == [45000]
    assert sam.get_tab_counts() == {"waiting": "0", "attention": "0", "running": "0", "done": "1"}
    assert "sam approved the request" in sam.get_text(action, "timeline")


def test_a_rejection_requires_a_reason_and_blocks_new_proposals_until_reopened(harness, sam, refund_factory):
    order, chat, action = refund_factory()
    assert "required" in sam.submit_expecting_error(action, "reject", reason="  ")
    assert "The customer will read this" in sam.get_text(action, "reject")

    sam.submit_form(action, "reject", reason="The carrier has your signature.")
    assert "The carrier has your signature." in chat.get_messages("system")[-1]
    assert chat.get_tool_error(build_refund_call(order, 44999, "not_received")) == "ALREADY_REJECTED"

    sam.submit_form(action, "reopen")
    assert chat.get_tool_error(build_refund_call(order, 44999, "not_received")) is None
    assert sam.get_form_names(action) == set()


def test_a_conflicting_decision_names_the_first_voter_and_keeps_the_input(harness, sam, sue, refund_factory):
    _, _, action = refund_factory()
    sue.submit_form(action, "approve")

    response = sam.post(action, "reject", reason="A long and careful reason")

    assert response.status_code == 409
    assert "sue approved it" in sam.extract_errors(response)
    assert "A long and careful reason" in response.text


def test_concurrent_approvals_and_a_rejection_record_one_decision(harness, inbox_factory, refund_factory):
    order, _, action = refund_factory()
    first, second, other = inbox_factory(harness.sam), inbox_factory(harness.sam), inbox_factory(harness.sue)

    responses = run_concurrently(
        lambda: first.post(action, "approve"),
        lambda: second.post(action, "approve"),
        lambda: other.post(action, "reject", reason="No."),
    )
    harness.run_due_jobs()

    assert sorted(response.status_code for response in responses) == [302, 409, 409]
    [vote] = Vote.objects.all()
    conflicts = [response for response in responses if response.status_code == 409]
    assert all(f"{vote.voter.username} " in first.extract_errors(response) for response in conflicts)
    assert Entry.objects.filter(kind="decision", outcome__in=["approved", "rejected"]).count() == 1
    assert harness.get_refunded_amounts(order) == ([45000] if vote.approves else [])


def test_a_large_refund_requires_two_different_supervisors(harness, sam, sue, refund_factory):
    _, _, action = refund_factory(150000)
    assert "until another supervisor" in sam.get_text(action, "approve")

    sam.submit_form(action, "approve")
    assert "approve" not in sam.get_form_names(action)
    assert "different supervisor" in sam.submit_expecting_error(action, "approve")
    assert "sam approved it" in sue.get_text(action, "votes")

    sue.submit_form(action, "approve")
    assert harness.get_state(action) == "approved"


def test_a_supervisor_cannot_decide_on_their_own_order(harness, inbox_factory, refund_factory):
    _, _, action = refund_factory(email="kim@example.org")
    kim = inbox_factory(harness.create_user("kim", "supervisor", email="kim@example.org"))

    assert kim.get_form_names(action) == {"ask"}
    assert "own order" in kim.get_text(action, "votes")
    assert "own order" in kim.submit_expecting_error(action, "approve")


def test_an_approval_after_the_deadline_pays_nothing_and_escalates(harness, sam, refund_factory):
    order, _, action = refund_factory()
    with harness.travel_forward(hours=73):
        assert "Overdue" in sam.get_text(element_id="rows")
        assert "expired" in sam.submit_expecting_error(action, "approve")
        harness.run_due_jobs()
    assert (harness.get_refunded_amounts(order), harness.get_open_follow_up_kinds()) == ([], ["person"])


def test_an_address_change_becomes_stale_if_the_order_ships_before_execution(harness, sam):
    order = harness.create_order(status="unshipped")
    address = {"name": "Ada", "line1": "1 New Road", "city": "York", "country": "GB"}
    action = harness.start_chat(order).propose_and_confirm(
        build_tool_use("change_address", order_id=order["number"], address=address)
    )
    sam.submit_form(action, "approve")
    harness.update_order(order, status="shipped")
    harness.run_due_jobs()

    assert (sam.get_text(action, "state"), harness.endpoint.calls) == ("Out of date", [])
    assert "Needs a person" in sam.get_text(tab="attention", element_id="rows")


def test_a_declined_refund_shows_as_failed_with_its_approval(harness, sam, refund_factory):
    order, _, action = refund_factory()
    sam.submit_form(action, "approve")
    harness.provider.fault(order["payments"][0]["reference"], "decline")
    harness.run_due_jobs()

    assert sam.get_text(action, "state") == "Failed"
    assert "You approved it" in sam.get_text(action, "votes")


def test_a_withdrawn_action_cannot_be_decided(harness, sam, refund_factory):
    _, chat, action = refund_factory()
    assert_ok(chat.submit_decision("withdraw", action))

    assert sam.get_form_names(action) == set()
    assert "withdrawn" in sam.submit_expecting_error(action, "approve")


@pytest.mark.parametrize(
    ("form_name", "fields"),
    [
        ("", {}),
        ("false", {}),
        ("approve", {"digest": ""}),
        ("approve", {"digest": "0" * 64}),
        ("reject", {"reason": "a\x00b"}),
        ("reject", {"reason": "x" * 4001}),
        ("done", {"reference": "x"}),
        ("done-7", {"reference": "x"}),
        ("done-0", {"reference": "x"}),
        ("resolve-1", {}),
        ("receive", {}),
        ("close_return", {"reason": "x"}),
        ("check", {}),
        ("reopen", {}),
        ("raise", {}),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_malformed_or_inapplicable_form_returns_an_error_and_changes_nothing(
    harness, sam, refund_factory, form_name, fields
):
    _, _, action = refund_factory()
    entry_count = Entry.objects.count()

    assert sam.submit_expecting_error(action, form_name, **fields)
    assert (Entry.objects.count(), harness.get_state(action)) == (entry_count, "awaiting_approval")


def test_deciding_requires_a_supervisor_session_and_a_csrf_token(harness, inbox_factory, sam, refund_factory):
    _, chat, action = refund_factory()
    decision = {"move": "approve", "digest": action["digest"]}
    url = sam.get_url(action)
    csrf_client = Client(enforce_csrf_checks=True)
    csrf_client.force_login(harness.sam.user)

    assert Client().post(url, decision, headers={"Authorization": f"Bearer {chat.token}"}).url.startswith("/accounts/")
    assert csrf_client.post(url, decision).status_code == 403
    for non_approver in (inbox_factory(harness.auditor), inbox_factory(harness.shop)):
        for path in ("/dashboard/", url, sam.get_url(chat), f"{sam.get_url(chat)}raise/"):
            assert non_approver.client.get(path).status_code == 403
            assert non_approver.client.post(path, decision).status_code == 403
    assert harness.get_state(action) == "awaiting_approval"


def test_get_requests_change_nothing(harness, sam, refund_factory):
    _, chat, action = refund_factory()
    entry_count = Entry.objects.count()

    sam.get_html(action, move="approve", digest=action["digest"])
    sam.get_html(chat, move="take_over")
    with harness.travel_forward(hours=73):
        sam.get_html(action)

    assert (Entry.objects.count(), harness.get_state(action)) == (entry_count, "awaiting_approval")
