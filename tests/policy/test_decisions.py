import pytest

from approvals.journal.models import Entry
from support_agent.staff.models import User
from tests.support.harness import assert_ok, build_line, build_refund_call, run_concurrently
from tests.support.model import build_tool_use


@pytest.fixture
def order(harness):
    return harness.create_order(build_line("sofa", 1500_00))


@pytest.fixture
def chat(harness, order):
    return harness.start_chat(order)


@pytest.fixture
def confirmed_action(chat, order):
    return chat.propose_and_confirm(build_refund_call(order, 450_00))


def test_nothing_can_be_approved_before_the_customer_confirms(harness, chat, order):
    action = chat.propose_action(build_refund_call(order, 450_00))
    assert harness.sam.submit_decision("approve", action).status_code == 409


def test_every_decision_requires_the_actions_digest(harness, chat, order, confirmed_action):
    unconfirmed = chat.propose_action(build_refund_call(order, 100))
    wrong_digest = {"digest": "0" * 64}

    assert chat.submit_decision("confirm", unconfirmed | wrong_digest).status_code == 409
    assert chat.submit_decision("withdraw", confirmed_action | wrong_digest).status_code == 409
    responses = [
        harness.sam.submit_decision(decision, confirmed_action | wrong_digest) for decision in ("approve", "reject")
    ]
    assert [response.status_code for response in responses] == [409, 409]


def test_each_decision_is_restricted_to_its_role(harness, chat, confirmed_action):
    other_customer = harness.start_chat(harness.create_order())
    approvals = [
        client.submit_decision("approve", confirmed_action) for client in (chat, harness.auditor, harness.shop)
    ]
    assert [response.status_code for response in approvals] == [403] * 3
    withdrawals = [client.submit_decision("withdraw", confirmed_action) for client in (harness.sam, other_customer)]
    assert [response.status_code for response in withdrawals] == [403, 404]
    assert other_customer.get(f"/conversations/{chat.id}").status_code == 404
    assert harness.get_state(confirmed_action) == "awaiting_approval"


def test_above_the_two_supervisor_limit_two_different_supervisors_must_approve(harness, chat, order):
    action = chat.propose_and_confirm(build_refund_call(order, 1000_01))

    assert [harness.sam.submit_decision("approve", action).status_code for _ in range(2)] == [200, 409]
    harness.run_due_jobs()
    assert (harness.get_state(action), harness.get_refunded_amounts(order)) == ("awaiting_approval", [])
    assert assert_ok(harness.sue.submit_decision("approve", action))["state"] == "approved"


def test_one_supervisor_cannot_approve_a_large_refund_in_halves(harness, chat, order):
    halves = [chat.propose_and_confirm(build_refund_call(order, cents)) for cents in (750_00, 749_00)]

    states = [assert_ok(harness.sam.submit_decision("approve", half))["state"] for half in halves]
    assert states == ["approved", "awaiting_approval"]


def test_a_supervisor_cannot_decide_on_their_own_order(harness, order, confirmed_action):
    buyer = harness.create_user("ada", "supervisor", email=order["customer"]["email"].upper())
    assert [buyer.submit_decision(decision, confirmed_action).status_code for decision in ("approve", "reject")] == [
        403,
        403,
    ]


@pytest.mark.parametrize("change", [{"role": "auditor"}, {"is_active": False}])
def test_a_vote_stops_counting_when_its_voter_loses_the_role(harness, order, confirmed_action, change):
    assert_ok(harness.sam.submit_decision("approve", confirmed_action))
    User.objects.filter(username="sam").update(**change)
    harness.run_due_jobs()

    assert (harness.get_state(confirmed_action), harness.get_refunded_amounts(order)) == ("awaiting_approval", [])
    assert_ok(harness.sue.submit_decision("approve", confirmed_action))
    harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == [450_00]


def test_one_concurrent_decision_succeeds_and_the_conflicts_name_its_voter(harness, order, confirmed_action):
    sam, sue = harness.sam, harness.sue
    decisions = [
        lambda: sam.submit_decision("approve", confirmed_action),
        lambda: sam.submit_decision("approve", confirmed_action),
        lambda: sue.submit_decision("reject", confirmed_action),
    ]
    responses = run_concurrently(*decisions)
    harness.run_due_jobs()

    assert sorted(response.status_code for response in responses) == [200, 409, 409]
    assert Entry.objects.filter(kind="decision", actor__startswith="staff:").count() == 1
    is_approved = responses[2].status_code == 409
    assert harness.get_refunded_amounts(order) == ([450_00] if is_approved else [])
    expected_detail = "sam approved it" if is_approved else "sue rejected it"
    assert all(expected_detail in response.json()["detail"] for response in responses if response.status_code == 409)


def test_a_customer_is_not_told_who_decided(harness, chat, confirmed_action):
    assert_ok(harness.sam.submit_decision("reject", confirmed_action))
    assert "sam" not in chat.submit_decision("withdraw", confirmed_action).json()["detail"]


def test_an_action_can_be_withdrawn_until_it_is_sent(harness, chat, order, confirmed_action):
    assert_ok(harness.sam.submit_decision("approve", confirmed_action))
    assert assert_ok(chat.submit_decision("withdraw", confirmed_action))["state"] == "withdrawn"
    harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == []

    paid_action = chat.propose_and_confirm(build_refund_call(order, 100))
    harness.run_due_jobs()
    assert chat.submit_decision("withdraw", paid_action).status_code == 409


def test_a_rejection_applies_to_any_conversation_and_amount_until_staff_reopen_it(
    harness, chat, order, confirmed_action
):
    assert_ok(harness.sam.submit_decision("reject", confirmed_action))
    assert "Reason: The photo shows no damage." in chat.get_messages("system")[-1]
    other_chat = harness.start_chat(order)

    assert other_chat.get_tool_error(build_refund_call(order, 449_99)) == "ALREADY_REJECTED"
    assert other_chat.get_tool_error(build_refund_call(order, 100, tool="issue_store_credit")) == "ALREADY_REJECTED"

    assert_ok(harness.sam.post(f"/actions/{confirmed_action['id']}/reopen"))
    assert other_chat.propose_and_confirm(build_refund_call(order, 100))["state"] == "approved"


def test_an_action_proposed_before_a_rejection_is_stale_at_confirmation(harness, chat, order, confirmed_action):
    unconfirmed = chat.propose_action(build_refund_call(order, 100))
    assert_ok(harness.sam.submit_decision("reject", confirmed_action))
    assert chat.confirm_action(unconfirmed)["state"] == "stale"


def test_after_a_rejection_other_actions_on_the_order_need_approval(harness, chat, order, confirmed_action):
    assert_ok(harness.sam.submit_decision("reject", confirmed_action))
    return_call = build_tool_use("return_items", order_id=order["number"], items=[{"sku": "sofa", "quantity": 1}])
    assert chat.propose_and_confirm(return_call)["state"] == "awaiting_approval"


@pytest.mark.parametrize("run_sweep", [True, False])
def test_an_unconfirmed_action_expires_after_an_hour_and_its_renewal_is_idempotent(harness, run_sweep):
    order = harness.create_order(days_ago=29.99)
    chat = harness.start_chat(order)
    action = chat.propose_action(build_refund_call(order, 500))

    with harness.travel_forward(minutes=61):
        if run_sweep:
            harness.run_due_jobs()
        assert (chat.submit_decision("confirm", action).status_code, harness.get_state(action)) == (409, "expired")
        renewed = assert_ok(chat.post(f"/actions/{action['id']}/ask-again"))
        assert assert_ok(chat.post(f"/actions/{action['id']}/ask-again"))["id"] == renewed["id"]
        assert harness.approve_and_execute(chat.confirm_action(renewed)) == "succeeded"
        assert assert_ok(chat.post(f"/actions/{action['id']}/ask-again"))["id"] == renewed["id"]  # from a second tab


@pytest.mark.parametrize(("days", "status"), [(6, 200), (8, 409)])
def test_a_renewal_keeps_the_original_asked_at_for_only_seven_days(harness, days, status):
    order = harness.create_order(days_ago=29)
    action = harness.start_chat(order).propose_action(build_refund_call(order, 500))

    with harness.travel_forward(days=days):
        harness.run_due_jobs()
        assert harness.start_chat(order).post(f"/actions/{action['id']}/ask-again").status_code == status


@pytest.mark.parametrize("run_sweep", [True, False])
def test_an_undecided_action_expires_and_is_escalated(harness, order, confirmed_action, run_sweep):
    with harness.travel_forward(hours=73):
        if run_sweep:
            harness.run_due_jobs()
        assert harness.sam.submit_decision("approve", confirmed_action).status_code == 409
    assert harness.get_state(confirmed_action) == "expired"
    assert harness.get_open_follow_up_kinds() == ["person"]
    assert harness.get_refunded_amounts(order) == []


def test_an_approved_action_expires_if_no_worker_executes_it_in_time(harness, order, confirmed_action):
    assert_ok(harness.sam.submit_decision("approve", confirmed_action))
    with harness.travel_forward(hours=73):
        harness.run_due_jobs()
    assert (harness.get_state(confirmed_action), harness.get_refunded_amounts(order)) == ("expired", [])
