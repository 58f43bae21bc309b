import html
import re
from copy import copy
from datetime import timedelta
from uuid import UUID, uuid4

import pytest
from django.db import connection

from approvals.models import Action, FollowUp
from approvals.services.follow_ups import open_follow_up
from support_agent.shop.models import format_return_reference
from tests.support.model import build_tool_use
from tests.support.queries import capture_queries


def clone_action(action, count, **changes):
    """Creates `count` copies of `action`. Every three share a `changed_at`, so that pages end inside a tie."""
    original = Action.objects.get(pk=action["id"])
    copies = []
    for index in range(count):
        duplicate = copy(original)
        vars(duplicate).update(changes, id=uuid4(), changed_at=original.changed_at + timedelta(seconds=index // 3))
        copies.append(duplicate)
    return Action.objects.bulk_create(copies)


def collect_row_ids(inbox, between_pages=lambda: None, **query):
    page = inbox.get_html(**query)
    row_ids = []
    while True:
        row_ids += re.findall(r'<a class="entry" href="/dashboard/[^/]+/([^/]+)', page)
        if not (link := re.search(r'rel="next" href="([^"]+)"', page)):
            return row_ids
        between_pages()
        page = inbox.get_html(f"/dashboard/{html.unescape(link[1])}")


def create_cancellation(harness):
    order = harness.create_order(status="unshipped")
    return harness.start_chat(order).propose_and_confirm(
        build_tool_use("cancel_order", order_id=order["number"], reason="other")
    )


def test_changes_to_unshipped_orders_come_first_and_then_the_oldest(harness, sam, refund_factory):
    older, newer, urgent = refund_factory()[2], refund_factory()[2], create_cancellation(harness)

    assert sam.list_row_urls() == [sam.get_url(action) for action in (urgent, older, newer)]
    assert sam.list_row_urls(tool="cancel_order") == [sam.get_url(urgent)]
    assert sam.get_tab_counts()["waiting"] == "3"


def test_a_row_shows_the_tool_amount_customer_rule_and_time_left(sam, refund_factory):
    order, _, _ = refund_factory(8000)
    assert sam.get_text(element_id="row-list") == (
        f"Refund $80.00 Ada Byron · {order['number']} 71 h left "
        "The customer says that the order did not arrive, which the records cannot confirm."
    )


def test_paginating_the_waiting_tab_returns_each_action_once_with_urgent_ones_first(harness, sam, refund_factory):
    clone_action(refund_factory()[2], 40)
    clone_action(create_cancellation(harness), 34)

    expected_ids = Action.objects.order_by("tool", "changed_at", "pk").values_list("pk", flat=True)
    assert collect_row_ids(sam) == [str(pk) for pk in expected_ids]


def test_paginating_the_done_tab_is_stable_under_concurrent_inserts(sam, refund_factory):
    _, _, action = refund_factory()
    done_actions = [
        row for state in ("succeeded", "rejected", "expired") for row in clone_action(action, 38, state=state)
    ]
    later = max(row.changed_at for row in done_actions) + timedelta(seconds=1)

    def add_finished_action():
        [new_action] = clone_action(action, 1, state="succeeded")
        Action.objects.filter(pk=new_action.pk).update(changed_at=later)

    assert sorted(collect_row_ids(sam, add_finished_action, tab="done")) == sorted(str(row.pk) for row in done_actions)
    assert len(collect_row_ids(sam, tab="done", state="rejected")) == 38
    assert sam.get_tab_counts()["done"] == "99+"


def test_paginating_the_attention_tab_merges_follow_ups_and_unknown_outcomes(sam, refund_factory):
    unknown_actions = clone_action(refund_factory()[2], 35, state="unknown")
    follow_ups = [
        FollowUp(kind="reconcile", key=row.pk, summary="Look.", opened_at=row.changed_at) for row in unknown_actions
    ]
    FollowUp.objects.bulk_create(follow_ups)

    assert sorted(collect_row_ids(sam, tab="attention")) == sorted(str(row.pk) for row in unknown_actions + follow_ups)


def test_search_matches_order_numbers_emails_names_and_references(harness, sam, refund_factory):
    order, chat, action = refund_factory(customer={"email": "grace@example.org", "name": "Grace Hopper"})
    refund_factory()
    follow_up = open_follow_up("person", chat.id, "Help.", chain=UUID(chat.id))

    for text in (
        f" #{order['number'].lower()} ",
        "Grace@Example.org",
        "grace hopper",
        order["payments"][0]["reference"],
    ):
        assert sam.list_row_urls(q=text) == [sam.get_url(action), sam.get_url(chat)]
    for text in (action["id"], format_return_reference(action["id"])):
        assert sam.list_row_urls(q=text) == [sam.get_url(action)]
    assert sam.list_row_urls(q=follow_up.reference) == [f"/dashboard/follow-ups/{follow_up.pk}/"]
    assert sam.list_row_urls(q="%") == sam.list_row_urls(q="H-" + "9" * 40) == []


@pytest.fixture
def populated_inbox(sam, refund_factory):
    order, chat, action = refund_factory()
    open_follow_up("person", chat.id, "Help.", chain=UUID(chat.id))
    query_strings = ["", "?tab=attention", "?tab=running", "?tab=done", f"?q={order['number']}"]
    return chat, action, [*(f"/dashboard/{query}" for query in query_strings), sam.get_url(chat), sam.get_url(action)]


def capture_page_queries(inbox, url):
    with capture_queries() as captured:
        inbox.get_html(url)
    return captured


def test_the_number_of_queries_does_not_grow_with_the_rows(harness, sam, refund_factory, populated_inbox):
    chat, action, urls = populated_inbox
    for state in ("pending", "succeeded"):
        clone_action(action, 1, state=state)
    baseline_counts = [len(capture_page_queries(sam, url)) for url in urls]

    for _ in range(3):
        _, other_chat, _ = refund_factory()
        sam.submit_form(other_chat, "take_over")
        sam.submit_form(chat, "note", text="Hm.")
        chat.run_turn("Well?")
    for state in ("awaiting_approval", "unknown", "pending", "succeeded", "rejected"):
        clone_action(action, 40, state=state)

    assert [len(capture_page_queries(sam, url)) for url in urls] == baseline_counts


def test_list_and_detail_pages_do_no_full_table_scan(sam, populated_inbox):
    filter_queries = ["?tab=done&tool=cancel_order", "?tool=cancel_order", "?tab=attention&kind=failed"]
    _, _, urls = populated_inbox
    assert_indexed(sam, [url for url in urls if "?q=" not in url] + [f"/dashboard/{query}" for query in filter_queries])


def test_search_does_no_full_table_scan(sam, populated_inbox):
    _, _, urls = populated_inbox
    assert_indexed(sam, [*urls, "/dashboard/?q=R-12345678"])


def assert_indexed(inbox, urls):
    statements = {query["sql"]: query["params"] for url in urls for query in capture_page_queries(inbox, url)}
    is_sqlite = connection.vendor == "sqlite"
    full_scan_pattern = r"SCAN (?!subquery|policy_)\w+$" if is_sqlite else r"Seq Scan on (?!policy_)"
    with connection.cursor() as cursor:
        if not is_sqlite:  # on small tables the planner prefers a sequential scan even if an index exists
            cursor.execute("SET enable_seqscan = off")
        try:
            for statement, params in statements.items():
                cursor.execute(f"EXPLAIN {'QUERY PLAN ' * is_sqlite}{statement}", params)
                assert not [row for row in cursor.fetchall() if re.search(full_scan_pattern, row[-1])], statement
        finally:
            if not is_sqlite:
                cursor.execute("RESET enable_seqscan")
