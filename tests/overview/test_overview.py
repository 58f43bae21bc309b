from datetime import date, datetime, timedelta
from uuid import uuid4

import pytest
import time_machine
from django.test import Client

from approvals.journal.models import Entry
from approvals.journal.services import journal_transaction, record_entry
from approvals.models import Action
from approvals.services.outcomes import report_provider_outcome
from approvals.steps import StepOutcome, StepStatus
from support_agent.agent.models import Conversation
from support_agent.agent.services.conversations import request_escalation
from support_agent.overview.models import Day
from support_agent.overview.services import update_aggregates
from tests.support.harness import assert_ok, build_line, build_refund_call, run_concurrently
from tests.support.model import build_tool_use
from tests.support.queries import capture_queries

URL = "/dashboard/overview/"


@pytest.fixture
def reader(harness):
    client = Client()
    client.force_login(harness.auditor.user)
    return client


def get_panel_values(reader, **query):
    update_aggregates()
    overview = reader.get(URL, query).context["overview"]
    panels = [*overview.summary_panels, overview.money_panel, overview.tool_errors_panel, overview.model_cost_panel]
    tables = {"reasons": overview.refunds_by_reason, "currencies": overview.refunds_by_currency}
    return {panel.name: panel.value for panel in panels} | tables


def confirm_refund(harness, cents, reason="damaged", tool="issue_refund", **changes):
    order = harness.create_order(build_line("lamp", cents), **changes)
    return harness.start_chat(order).propose_and_confirm(build_refund_call(order, cents, reason, tool))


def record_model_call(micros):
    record_entry("model_call", actor="model", chain=uuid4(), data={"cost_micros": micros})


def get_cost_by_day():
    update_aggregates()
    return {day.date: day.totals["cost"] for day in Day.objects.all() if "cost" in day.totals}


def test_panel_values_match_the_recorded_activity(harness, reader):
    confirm_refund(harness, 7900)
    confirm_refund(harness, 2000, "duplicate_charge", times_charged=2)
    harness.approve_and_execute(confirm_refund(harness, 1500, tool="issue_store_credit"))
    yen_action, rejected_action = confirm_refund(harness, 300, currency="JPY"), confirm_refund(harness, 45000)
    update_aggregates()
    harness.start_chat(harness.create_order()).call_tool(build_tool_use("get_order", order_id="NOT-MINE"))
    harness.start_chat(harness.create_order())  # has no message, so it is not counted
    with harness.travel_forward(minutes=12):
        harness.approve_and_execute(yen_action)
        assert_ok(harness.sam.submit_decision("reject", rejected_action))
        values = get_panel_values(reader)

    assert values == {
        "chats": "6",
        "resolved": "67%",
        "requests": "5",
        "decisions": "≤ 15 min",
        "money": "$99.00",
        "reasons": [("Arrived damaged", 7900), ("Charged twice", 2000), ("Store credit", 1500)],
        "currencies": [("USD", 9900), ("JPY", 300)],
        "errors": "1",
        "cost": f"${len(harness.model.requests) * 0.003:.2f}",
    }
    assert get_panel_values(reader, currency="JPY")["money"] == "¥300"


def test_a_later_escalation_is_counted_on_the_conversations_start_date(harness, reader):
    with harness.travel_forward(days=-3):
        chat = harness.start_chat(harness.create_order())
        chat.run_turn("Hello")
    assert get_panel_values(reader)["resolved"] == "100%"

    request_escalation(Conversation.objects.get(pk=chat.id))

    assert (get_panel_values(reader)["chats"], get_panel_values(reader)["resolved"]) == ("1", "0%")


def test_a_refund_that_fails_after_succeeding_is_subtracted(harness, reader):
    action = confirm_refund(harness, 7900)
    harness.approve_and_execute(confirm_refund(harness, 1000))
    assert get_panel_values(reader)["money"] == "$89.00"

    outcome = StepOutcome(StepStatus.FAILED, problem="expired_card")
    report_provider_outcome(Action.objects.get(pk=action["id"]), 0, outcome)

    assert get_panel_values(reader)["money"] == "$10.00"


def test_days_use_the_policy_time_zone_for_backdated_entries_and_after_a_zone_change(harness):
    update_aggregates()
    with time_machine.travel(datetime.fromisoformat("2026-03-01T18:20Z")):
        record_model_call(5)
    assert get_cost_by_day() == {date(2026, 3, 1): 5}

    harness.set_policy(time_zone="Asia/Kathmandu")

    assert get_cost_by_day() == {date(2026, 3, 2): 5}


def test_concurrent_runs_count_each_entry_once(db):
    with journal_transaction():
        for _ in range(2500):
            record_entry("model_call", actor="model", data={"cost_micros": 1})

    run_concurrently(*[update_aggregates] * 4)

    assert sum(get_cost_by_day().values()) == 2500


def test_entries_that_commit_after_higher_ids_are_counted_once(db):
    record_model_call(1)
    first_entry = Entry.objects.get()

    def commit_entry(offset, micros):
        fields = {"chain": uuid4(), "seq": 1, "at": first_entry.at, "kind": "model_call"}
        Entry.objects.create(pk=first_entry.pk + offset, data=f'{{"cost_micros":{micros}}}', **fields)
        return sum(get_cost_by_day().values())

    totals = [commit_entry(4, 10), commit_entry(2, 100), commit_entry(3, 1000), commit_entry(1, 10000)]
    assert totals == [11, 111, 1111, 11111]


def test_the_page_reports_its_freshness_and_incomplete_aggregates(harness, reader):
    with time_machine.travel(datetime.now().astimezone().replace(microsecond=0), tick=False) as clock:
        record_model_call(1)
        assert "These figures are incomplete" in reader.get(URL).text
        update_aggregates()
        aggregated_at = reader.get(URL).context["freshness"].as_of
        clock.shift(60)
        assert reader.get(URL).context["freshness"].as_of == aggregated_at + timedelta(seconds=60)
        record_model_call(1)
        assert reader.get(URL).context["freshness"].as_of == aggregated_at


def test_the_page_reads_aggregates_and_only_the_newest_journal_id(harness, reader):
    harness.approve_and_execute(confirm_refund(harness, 7900))
    update_aggregates()

    with capture_queries() as queries:
        reader.get(URL)

    large_table_prefixes = ("journal_", "approvals_", "shop_")
    statements = [query["sql"] for query in queries if any(prefix in query["sql"] for prefix in large_table_prefixes)]
    assert [statement.endswith("DESC LIMIT 1") and "WHERE" not in statement for statement in statements] == [True]


@pytest.mark.parametrize(
    ("end", "unit", "bucket_count"), [("01-01", "day", 1), ("03-31", "week", 14), ("12-31", "month", 12)]
)
def test_a_longer_period_uses_larger_buckets_and_includes_every_day(reader, end, unit, bucket_count):
    for day in ("2025-12-31", "2026-01-01", f"2026-{end}"):
        with time_machine.travel(datetime.fromisoformat(f"{day}T12:00Z")):
            record_model_call(1_000_000)
    update_aggregates()

    period = reader.get(URL, {"start": "2026-01-01", "end": f"2026-{end}"}).context["overview"].period

    assert (period.unit, len(period.buckets), period.totals["cost"]) == (unit, bucket_count, 2_000_000)


@pytest.mark.parametrize(
    ("start", "end", "expected_error"),
    [("2026-02-01", "2026-01-01", "must not end"), ("2020-01-01", "2026-01-01", "two years"), ("x", "", "valid date")],
)
def test_an_invalid_period_returns_400_with_a_message(reader, start, end, expected_error):
    response = reader.get(URL, {"start": start, "end": end})

    assert (response.status_code, expected_error in response.text) == (400, True)


def test_the_page_requires_a_reader_role_and_shows_the_sample_badge_only_in_the_demo(harness, reader, settings):
    shop_client = Client()
    shop_client.force_login(harness.shop.user)
    assert (Client().get(URL).status_code, shop_client.get(URL).status_code) == (302, 403)
    assert "Sample history" not in reader.get(URL).text
    settings.DEMO = True
    assert "Sample history" in reader.get(URL).text
