import csv
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from approvals.journal.services import record_entry
from approvals.models import Action
from approvals.services.outcomes import complete_manual_step
from support_agent.shop.models import Refund
from support_agent.shop.selectors import movements
from support_agent.shop.services.payments import request_payment_sync
from tests.support.harness import assert_ok, build_line, build_refund_call

MARCH = {"from": "2027-03-01", "to": "2027-03-31"}
APRIL = {"from": "2027-04-01", "to": "2027-04-30"}


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2027, 3, 30, 12, tzinfo=UTC)) as travel:
        yield travel


@pytest.fixture
def auditor(clock, auditor):
    """Signed in at the time of `clock`, with a session that outlasts the tests' time shifts."""
    session = auditor.session
    session.set_expiry(timedelta(days=30))
    session.save()
    return auditor


def export_rows(auditor, period, *columns):
    text = auditor.get("/audit/money.csv", period).getvalue().decode("utf-8-sig")
    return [tuple(row[name] for name in columns or row) for row in csv.DictReader(text.splitlines())]


def get_report_context(auditor, period):
    return auditor.get("/audit/money/", period).context


def get_totals(auditor, period):
    rows = get_report_context(auditor, period)["totals"]
    return {row.currency: [cents for _, cents in row.cents_by_kind] for row in rows}


def execute_refund(harness, order, cents, **overrides):
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, cents, **overrides))
    harness.approve_and_execute(action)
    return Action.objects.get(pk=action["id"])


def sync_payment(harness, order):
    request_payment_sync("stripe", [order["payments"][0]["reference"]])
    harness.run_due_jobs()


def test_each_movement_has_a_row_and_totals_are_grouped_by_kind_and_currency(harness, auditor):
    execute_refund(harness, harness.create_order(build_line("sofa", 150000)), 150000)
    execute_refund(harness, harness.create_order(), 2000, tool="issue_store_credit")
    execute_refund(harness, harness.create_order(currency="JPY"), 300)
    manual_order = harness.create_order(payments=[{"provider": "manual", "reference": "till", "amount_cents": 7900}])
    complete_manual_step(
        execute_refund(harness, manual_order, 1000), 0, harness.sam.user, succeeded=True, note="=cheque 17"
    )
    external_order = harness.create_order()
    harness.provider.outside_refund(external_order["payments"][0]["reference"], 500)
    sync_payment(harness, external_order)

    assert export_rows(auditor, MARCH, "kind", "amount", "currency", "approvers") == [
        ("card", "1500.00", "USD", "sam sue"),
        ("credit", "20.00", "USD", ""),
        ("card", "300", "JPY", "sam"),
        ("manual", "10.00", "USD", ""),
        ("outside", "5.00", "USD", ""),
    ]
    _, credit, _, manual, _ = export_rows(auditor, MARCH, "payment", "reference", "policy_version", "rules")
    assert manual[:3] == ("till", "'=cheque 17", "1")
    assert credit[3]
    assert get_totals(auditor, MARCH) == {"JPY": [300, 0, 0, 0], "USD": [150000, 1000, 2000, 500]}


def test_a_late_failure_is_a_new_row_and_the_closed_month_does_not_change(harness, auditor, clock):
    order = harness.create_order()
    action = execute_refund(harness, order, 4000)
    clock.shift(timedelta(days=4))
    march_before_failure = export_rows(auditor, MARCH), get_totals(auditor, MARCH)

    harness.provider.settle(action.steps[0].reference, "failed")
    sync_payment(harness, order)

    assert (export_rows(auditor, MARCH), get_totals(auditor, MARCH)) == march_before_failure
    assert get_report_context(auditor, MARCH)["open_summary"].items == []
    assert export_rows(auditor, APRIL, "movement", "amount") == [("late_failure", "-40.00")]
    assert get_totals(auditor, APRIL) == {"USD": [-4000, 0, 0, 0]}
    assert get_totals(auditor, MARCH | {"to": APRIL["to"]}) == {"USD": [0, 0, 0, 0]}


def test_open_items_of_a_closed_period_do_not_change_when_they_are_settled(harness, auditor, clock):
    pending_order, large_order = harness.create_order(), harness.create_order(build_line("desk", 45000))
    harness.provider.fault(pending_order["payments"][0]["reference"], "pending")
    pending_action = execute_refund(harness, pending_order, 4000)
    unapproved_action = harness.start_chat(large_order).propose_and_confirm(build_refund_call(large_order, 45000))
    harness.start_chat(pending_order).propose_action(build_refund_call(pending_order, 100))

    clock.shift(timedelta(days=2))
    assert_ok(harness.sam.submit_decision("reject", unapproved_action))
    harness.provider.settle(pending_action.steps[0].reference, "failed")
    sync_payment(harness, pending_order)

    open_items = [(item.state, item.cents) for item in get_report_context(auditor, MARCH)["open_summary"].items]
    assert open_items == [("pending", 4000), ("awaiting_approval", 45000)]
    assert get_report_context(auditor, APRIL)["open_summary"].items == []
    assert export_rows(auditor, APRIL) == export_rows(auditor, MARCH) == []


def test_pagination_returns_each_movement_once_when_timestamps_are_equal(harness, auditor, monkeypatch):
    monkeypatch.setattr(movements, "BATCH_SIZE", 30)
    at = datetime(2027, 3, 5, tzinfo=UTC)
    order = harness.create_order()["number"]
    shared_fields = {"order_id": order, "kind": "credit", "currency": "USD", "succeeded_at": at, "failed_at": at}
    Refund.objects.bulk_create(Refund(amount_cents=cents, **shared_fields) for cents in range(1, 121))

    pages = [get_report_context(auditor, MARCH)]
    while pages[-1]["next_cursor"]:
        pages.append(get_report_context(auditor, MARCH | {"cursor": pages[-1]["next_cursor"]}))

    assert [movement.cents for page in pages for movement in page["movements"]] == [
        *range(1, 121),
        *range(-1, -121, -1),
    ]


def test_the_report_shows_the_reconciliation_differences_of_its_period(harness, auditor):
    difference = {"order": "A-1", "payment": "ch_1", "refund": "re_1", "problem": "The provider has no such refund."}
    record_entry(
        "reconciliation", actor="system", outcome="differences", data={"checked": 9, "differences": [difference]}
    )
    record_entry("reconciliation", actor="system", outcome="clean", data={"checked": 12, "differences": []})

    march, april = (auditor.get("/audit/money/", period).content.decode() for period in (MARCH, APRIL))

    assert all(text in march for text in (*difference.values(), "compared 12"))
    assert "No reconciliation ran" in april
