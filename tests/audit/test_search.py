import csv
import io
import json
import threading
from datetime import UTC, datetime, timedelta
from itertools import product
from uuid import uuid4

import pytest
import time_machine
from django.db import transaction
from django.test import Client

from approvals.journal.models import Entry
from approvals.journal.selectors import search
from approvals.journal.selectors.search import EntryQuery, get_entry_page
from approvals.journal.services import journal_transaction, record_entry
from tests.support.harness import assert_ok, build_refund_call, run_concurrently
from tests.support.queries import capture_queries

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)


def record_entry_at(timestamp, kind="tick", actor="system", **labels):
    with time_machine.travel(timestamp, tick=False):
        record_entry(kind, actor=actor, **labels)


def iter_api_pages(client, query):
    path = f"/journal?{query}"
    while path:
        page = assert_ok(client.get(path))
        yield page["results"]
        path = page["next"] and page["next"].partition("/api/v1")[2]


def list_api_entries(client, query):
    return [entry for page in iter_api_pages(client, query) for entry in page]


def parse_csv_rows(response):
    assert response.status_code == 200
    return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"), newline="")))


def test_date_filters_use_the_requested_time_zone_on_the_page_and_in_the_export(harness, auditor):
    for local_time in ("02-28T23:59:59", "03-01T00:10", "03-01T23:55", "03-02T00:00"):
        record_entry_at(datetime.fromisoformat(f"2027-{local_time}+09:00"), "tool_call")
    day_query = "kind=tool_call&from=2027-03-01&to=2027-03-01&tz=Asia/Tokyo"
    expected = ["2027-03-01T00:10:00+09:00", "2027-03-01T23:55:00+09:00"]

    assert [entry["at"] for entry in list_api_entries(harness.auditor, day_query)] == expected
    exported_rows = parse_csv_rows(harness.auditor.get(f"/journal.csv?{day_query}"))
    assert [(row["at"], row["time_zone"]) for row in exported_rows] == [(at, "Asia/Tokyo") for at in expected]
    page = auditor.get(f"/audit/?{day_query}").content.decode()
    assert page.count("<time") == 2
    assert all(text in page for text in ("1 Mar 2027, 00:10:00", "1 Mar 2027, 23:55:00", "Times are in Asia/Tokyo"))


def test_the_day_on_which_daylight_saving_time_ends_has_25_hours(harness):
    for hour in range(48):
        record_entry_at(datetime(2027, 10, 30, 12, tzinfo=UTC) + timedelta(hours=hour))

    assert len(list_api_entries(harness.auditor, "kind=tick&from=2027-10-31&to=2027-10-31&tz=Europe/Berlin")) == 25


def test_every_filter_combination_paginates_its_entries_in_both_directions(db):
    combinations = product(["a", "b"], ["", "ok"], ["model", "staff:x|y"], [1, 2], ["", "A-1"])
    for index, (kind, outcome, actor, owner, subject) in enumerate(combinations):
        at = NOON + timedelta(seconds=index * 7 % 5)  # not monotonic in the id, and with ties
        record_entry_at(at, kind, actor, outcome=outcome, owner=owner, subject=subject)
    since, before = NOON + timedelta(seconds=1), NOON + timedelta(seconds=4)
    label_filters = [{}, {"kind": "a"}, {"actor": "staff:x|y", "outcome": "ok"}, {"kind": "a", "tool": "absent"}]

    for labels, owner, subjects, newest_first in product(label_filters, [None, 2], [(), ["A-1"]], [False, True]):
        query = EntryQuery(owner=owner, subjects=subjects, labels=labels, since=since, before=before)
        pages = [page := get_entry_page(query, size=3, newest_first=newest_first)]
        while page.next:
            pages.append(page := get_entry_page(query, page.next, size=3, newest_first=newest_first))
        extra_filters = ({"owner": owner} if owner else {}) | ({"subject": "A-1"} if subjects else {})
        expected = list(
            Entry.objects.filter(at__gte=since, at__lt=before, **labels, **extra_filters).order_by("at", "id")
        )
        assert [entry for page in pages for entry in page.entries] == expected[:: -1 if newest_first else 1]


def test_customer_and_order_filters_normalize_their_input(harness):
    order, other_order = harness.create_order(), harness.create_order()
    for current_order in (order, other_order):
        harness.start_chat(current_order).propose_and_confirm(build_refund_call(current_order, 100))

    customer_entries = list_api_entries(harness.auditor, f"customer={order['customer']['email'].upper()}")
    assert {entry["order"] for entry in customer_entries} == {"", order["number"]}
    assert list_api_entries(harness.auditor, f"customer={customer_entries[0]['customer']}") == customer_entries
    order_entries = [entry for entry in customer_entries if entry["order"]]
    assert list_api_entries(harness.auditor, f"order=%23{order['number'].lower()}") == order_entries
    assert list_api_entries(harness.auditor, "customer=nobody@example.org") == []


@pytest.mark.parametrize("query", ["", "kind=tick", "customer=1"])
def test_pagination_is_stable_under_inserts_and_uses_no_count_or_offset(harness, query):
    client = harness.auditor
    for _ in range(25):
        record_entry_at(NOON, owner=1)
    expected = list(Entry.objects.filter(**{"kind": "tick"} if query else {}).order_by("at", "id"))

    seen_ids, query_counts = [], []
    page_iterator = iter_api_pages(client, f"{query}&limit=4&tz=UTC")
    while len(seen_ids) < len(expected):
        with capture_queries() as queries:
            seen_ids += [entry["id"] for entry in next(page_iterator)]
        query_counts.append(len(queries))
        assert not any(keyword in executed["sql"] for executed in queries for keyword in ("COUNT(", "OFFSET"))
        record_entry_at(NOON, owner=1)

    assert (seen_ids, next(page_iterator, None)) == ([entry.pk for entry in expected], None)
    assert len(set(query_counts[1:])) == 1


def test_the_query_count_of_a_page_does_not_grow_with_its_rows(harness, auditor):
    def add_refund_and_count_queries():
        order = harness.create_order()
        chat = harness.start_chat(order)
        harness.approve_and_execute(chat.propose_and_confirm(build_refund_call(order, 100, "other")))
        with capture_queries() as queries:
            assert {auditor.get(path).status_code for path in ("/audit/", "/audit/money/")} == {200}
        return len(queries)

    assert add_refund_and_count_queries() == add_refund_and_count_queries()


@pytest.mark.postgresql
@pytest.mark.parametrize("writer_stalls", [False, True])
def test_an_entry_that_commits_after_a_later_one_is_not_skipped(harness, monkeypatch, writer_stalls):
    client = harness.auditor
    id_allocated, response_received = threading.Event(), threading.Event()
    monkeypatch.setattr(search, "WRITER_TIMEOUT_SECONDS", 0.1 if writer_stalls else 30)

    def run_slow_writer():
        with transaction.atomic():
            record_entry("tick", actor="slow", chain=uuid4())
            id_allocated.set()
            response_received.wait(30 if writer_stalls else 1)

    def run_reader():
        id_allocated.wait()
        record_entry("tick", actor="quick")
        response = client.get("/journal?kind=tick")
        response_received.set()
        return response

    _, response = run_concurrently(run_slow_writer, run_reader)

    if writer_stalls:
        assert response.status_code == 503
    else:
        assert [entry["actor"] for entry in assert_ok(response)["results"]] == ["slow", "quick"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("conversation=7", "conversation: Input should be a valid UUID"),
        ("tz=Tokyo", "tz: is not a time zone"),
        ("tz=../../x", "tz: is not a time zone"),
        ("from=1/3/2027", "from: must be a date"),
        ("to=9999-12-31", "to: must be a date"),
        ("from=2027-03-02&to=2027-03-01", "`from` is after"),
        ("customer=Ada", "customer: must be an email"),
        (f"customer={'9' * 30}", "customer: must be an email"),
        ("order=a%00b", "order: must not contain the NUL"),
        ("colour=red", "colour: Extra inputs"),
        ("kind=a&kind=b", "kind: Input should be a valid string"),
        ("cursor=abc", "cursor: "),
        ("cursor=a&cursor=b", "cursor: "),
        ("limit=0", "limit: "),
    ],
)
def test_an_invalid_filter_is_a_400_that_names_the_cause_and_exports_nothing(harness, query, cause):
    for path in ("/journal", "/journal.csv", "/journal.jsonl"):
        response = harness.auditor.get(f"{path}?{query}")
        assert response.status_code == 400
        assert cause in response.json()["detail"]
    assert not Entry.objects.filter(kind="export").exists()


@pytest.mark.parametrize("formula", ["=1+1", "+1+A1", "-2+A1", "@SUM(A1)", "\t=1+1", "\r=1+1", " =1+1"])
def test_no_cell_of_an_export_is_a_formula(harness, formula):
    record_entry("message", actor=formula, subject=formula, data={"role": "customer"}, content={"text": formula})

    [row] = parse_csv_rows(harness.auditor.get("/journal.csv?kind=message"))

    assert row["text"] == row["order"] == f"'{formula.strip()}"
    assert json.loads(row["data"])["text"] == formula


def test_an_export_streams_every_page_and_is_journaled_without_the_email(harness):
    chat = harness.start_chat(harness.create_order(email="ada@example.org"))
    chat.run_turn("こんにちは")
    owner = Entry.objects.filter(chain=chat.id).first().owner
    with journal_transaction():
        for _ in range(1100):
            record_entry("tick", actor="system", owner=owner)

    headers = {"Authorization": f"Bearer {harness.auditor.token}", "Accept": "text/csv"}
    response = Client().get("/api/v1/journal.csv?customer=ada@example.org", headers=headers)

    assert response.streaming
    exported_rows = parse_csv_rows(response)
    assert (len(exported_rows), exported_rows[0]["text"]) == (Entry.objects.filter(owner=owner).count(), "こんにちは")
    entry = Entry.objects.get(kind="export")
    assert (entry.actor, entry.details["filters"]) == ("staff:aud", {"tz": "UTC", "customer": owner})


def test_the_openapi_schema_lists_the_filters_and_the_400_response(harness):
    paths = Client().get("/api/v1/schema", headers={"Accept": "application/json"}).json()["paths"]

    for path, media_type in (("journal", "application/json"), ("journal.csv", "text/csv")):
        operation = paths[f"/api/v1/{path}"]["get"]
        assert {"conversation", "customer", "from", "tz"} <= {
            parameter["name"] for parameter in operation["parameters"]
        }
        assert (list(operation["responses"]["200"]["content"]), "400" in operation["responses"]) == ([media_type], True)
