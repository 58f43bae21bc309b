"""Fulfillment is held while a confirmed change is pending, and released whatever the outcome."""

from unittest import mock

import pytest

from support_agent.integrations.shopify.graphql.client import run_mutation
from tests.integrations.shopify.fake.records import get_numeric_id
from tests.integrations.shopify.merchant import build_address_call, build_cancel_call
from tests.support.harness import assert_ok
from tests.support.refunds import WorkerKilled


@pytest.fixture
def pending_change(merchant):
    order = merchant.create_order()
    chat = merchant.start_chat(order)
    action = chat.propose_and_confirm(build_address_call(order))
    assert action["state"] == "awaiting_approval"
    return order, chat, action


def test_nothing_is_held_until_the_customer_confirms(merchant):
    order = merchant.create_order()
    merchant.start_chat(order).propose_action(build_cancel_call(order))
    merchant.run_due_jobs()

    assert order.hold_owners == []


@pytest.mark.parametrize("final_state", ["succeeded", "rejected", "withdrawn", "expired"])
def test_every_location_is_held_and_only_this_apps_holds_are_released(merchant, pending_change, client, final_state):
    order, chat, action = pending_change
    order.add_location()
    order.add_hold(order.fulfillment_orders[0], "support-agent", by_this_app=False)
    merchant.run_due_jobs()
    assert order.hold_owners == ["other_app", "this_app", "this_app"]

    if final_state == "withdrawn":
        assert_ok(chat.submit_decision("withdraw", action))
    elif final_state != "expired":
        assert_ok(merchant.harness.sam.submit_decision("approve" if final_state == "succeeded" else "reject", action))

    assert merchant.run_due_jobs(action, days=4 if final_state == "expired" else 0) == final_state
    assert order.hold_owners == ["other_app"]
    client.force_login(merchant.harness.auditor.user)
    audit_page = client.get(f"/audit/conversations/{chat.id}/").text
    assert "Hold fulfilment" in audit_page
    assert "Release the hold on fulfilment" in audit_page


def test_a_hold_stays_until_both_pending_changes_have_ended(merchant, pending_change):
    order, chat, first = pending_change
    second = chat.propose_and_confirm(build_cancel_call(order))
    merchant.run_due_jobs()

    for action, expected_owners in ((second, ["this_app"]), (first, [])):
        assert_ok(chat.submit_decision("withdraw", action))
        merchant.run_due_jobs()
        assert order.hold_owners == expected_owners


@pytest.mark.parametrize("fault", ["lost_answer", "unavailable", "long_throttle"])
def test_placing_and_releasing_are_retried_after_an_unknown_outcome(merchant, store, pending_change, fault):
    order, chat, action = pending_change
    store.inject_fault("Hold", fault)
    store.inject_fault("ReleaseHold", fault)
    merchant.run_due_jobs()
    merchant.run_due_jobs(seconds=10)
    assert order.hold_owners == ["this_app"]

    assert_ok(chat.submit_decision("withdraw", action))
    merchant.run_due_jobs(seconds=20)
    merchant.run_due_jobs(seconds=40)

    assert (order.hold_owners, store.mutation_counts["fulfillmentOrderHold"]) == ([], 1)


def test_a_delayed_hold_placed_after_the_action_ended_is_released(merchant, store, pending_change):
    order, chat, action = pending_change
    store.inject_fault("Hold", "delayed")
    merchant.run_due_jobs()
    assert_ok(chat.submit_decision("withdraw", action))
    merchant.run_due_jobs(seconds=10)

    store.execute_delayed_operations()
    assert order.hold_owners == ["this_app"]
    merchant.run_due_jobs(seconds=20)

    assert order.hold_owners == []


def test_a_hold_is_released_when_the_worker_is_killed_just_after_placing_it(merchant, pending_change):
    order, chat, action = pending_change

    def run_mutation_and_kill(name, **variables):
        run_mutation(name, **variables)
        raise WorkerKilled

    with (
        mock.patch("support_agent.integrations.shopify.services.holds.run_mutation", run_mutation_and_kill),
        pytest.raises(WorkerKilled),
    ):
        merchant.run_due_jobs()
    assert_ok(chat.submit_decision("withdraw", action))
    assert order.hold_owners == ["this_app"]
    merchant.run_due_jobs(minutes=1)

    assert order.hold_owners == []


def test_a_failing_release_opens_a_follow_up_until_it_succeeds(merchant, store, pending_change):
    order, chat, action = pending_change
    merchant.run_due_jobs()
    assert_ok(chat.submit_decision("withdraw", action))
    store.inject_fault("ReleaseHold", *["rejected"] * 5)
    for minutes in range(5):
        merchant.run_due_jobs(minutes=minutes)
    assert merchant.get_follow_up_summaries()[0].startswith(f"Order {order['name']} may need its hold")
    assert merchant.get_follow_up_keys() == [f"OrderLink {get_numeric_id(order)}"]

    merchant.run_due_jobs(minutes=10)

    assert (order.hold_owners, merchant.get_follow_up_summaries()) == ([], [])


def test_an_order_that_is_in_sync_causes_no_requests(merchant, store, pending_change):
    store.inject_fault("Hold", "rejected")
    merchant.run_due_jobs()
    request_count = store.request_counts.total()

    merchant.run_due_jobs(minutes=10)

    assert store.request_counts.total() == request_count


def test_a_hold_on_an_order_that_is_no_longer_visible_opens_a_follow_up(merchant, store, pending_change):
    order, chat, action = pending_change
    merchant.run_due_jobs()
    store.orders.clear()
    assert_ok(chat.submit_decision("withdraw", action))
    merchant.run_due_jobs()

    expected_summary = f"Shopify no longer shows us order {order['name']}. Release any hold of ours there."
    assert merchant.get_follow_up_summaries() == [expected_summary]
