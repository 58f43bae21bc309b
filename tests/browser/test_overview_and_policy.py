"""The overview and the policy editor in Chromium, under the production content security policy."""

import pytest
from django.test import Client
from playwright.sync_api import expect
from pytest_django.live_server_helper import LiveServer

from support_agent.overview.services import update_aggregates
from support_agent.policy.selectors import get_current_policy
from tests.support.browser import assert_accessible, collect_browser_errors
from tests.support.harness import assert_ok, build_line, build_refund_call
from tests.support.model import build_tool_use


@pytest.fixture
def admin_page(harness, page):
    """A signed-in admin's page. Any script error or blocked resource fails the test."""
    server = LiveServer("127.0.0.1")
    browser_errors = collect_browser_errors(page.context)
    client = Client()
    client.force_login(harness.admin.user)
    cookies = [{"name": name, "value": cookie.value, "url": server.url} for name, cookie in client.cookies.items()]
    page.context.add_cookies(cookies)
    assert "default-src 'self'" in page.goto(f"{server.url}/dashboard/overview/").headers["content-security-policy"]
    yield page
    page.close()
    server.stop()
    assert browser_errors == []


def confirm_refund(harness, cents, **changes):
    order = harness.create_order(build_line("desk", cents), **changes)
    return harness.start_chat(order).propose_and_confirm(build_refund_call(order, cents))


def test_the_overview_shows_new_activity_and_each_chart_has_a_table(harness, admin_page):
    expect(admin_page.get_by_text("Nothing was refunded in this period.")).to_be_visible()
    harness.approve_and_execute(confirm_refund(harness, 45000))
    harness.approve_and_execute(confirm_refund(harness, 300, currency="JPY"))
    harness.start_chat(harness.create_order()).call_tool(build_tool_use("get_order", order_id="NOT-MINE"))
    update_aggregates()

    admin_page.get_by_role("link", name="7 days").click()
    admin_page.get_by_role("link", name="USD $450.00").click()

    expect(admin_page.get_by_role("img")).to_have_count(7)
    for summary in admin_page.get_by_text("Show as a table").all():
        summary.click()
    rows = admin_page.get_by_role("group", name="Money refunded by day").get_by_role("row")
    expect(rows).to_have_count(8)
    expect(rows.filter(has_text="$450.00")).to_have_count(1)
    assert_accessible(admin_page)


def test_an_admin_backtests_a_draft_and_publishes_it(harness, admin_page):
    rejected = confirm_refund(harness, 15000, number="T-1")
    assert_ok(harness.sam.submit_decision("reject", rejected))

    admin_page.get_by_role("link", name="Policy").click()
    admin_page.get_by_label("Unreviewed for one customer").fill("200")
    admin_page.get_by_role("button", name="Add a currency").click()
    for value in ("jpy", "3000.5", "90000", "50000"):
        admin_page.keyboard.type(value)
        admin_page.keyboard.press("Tab")
    admin_page.get_by_role("button", name="Review changes").click()
    expect(admin_page.get_by_text("3000.5 is not an amount of JPY")).to_be_visible()
    assert_accessible(admin_page)
    admin_page.locator(":focus").fill("3000")
    admin_page.get_by_role("button", name="Review changes").click()

    action_url = f"/dashboard/requests/{rejected['id']}/"
    expect(admin_page.get_by_role("link", name="T-1")).to_have_attribute("href", action_url)
    expect(admin_page.get_by_role("definition")).to_have_text(["1", "0", "$150.00", "1"])
    assert_accessible(admin_page)
    admin_page.get_by_role("button", name="Publish as version 2").click()

    expect(admin_page.get_by_text("Version 2 is in force")).to_be_visible()
    assert get_current_policy().policy.limits["JPY"].customer_cents == 3000
    assert_accessible(admin_page)


def test_an_admin_creates_searches_and_deletes_an_article(admin_page):
    admin_page.get_by_role("link", name="Policy").click()
    admin_page.get_by_role("link", name="Articles").click()
    admin_page.get_by_role("link", name="New article").click()
    admin_page.get_by_label("Title").fill("Warranty")
    admin_page.get_by_label("Text").fill("Lamps are covered for two years.")
    admin_page.get_by_role("button", name="Save").click()

    admin_page.get_by_role("searchbox").fill("Is there a guarantee?")
    expect(admin_page.get_by_role("blockquote")).to_have_text("Lamps are covered for two years.")
    assert_accessible(admin_page)

    admin_page.get_by_role("link", name="Warranty").click()
    admin_page.get_by_text("Delete…").click()
    assert_accessible(admin_page)
    admin_page.get_by_role("button", name="Delete this article").click()
    expect(admin_page.get_by_text("No articles yet")).to_be_visible()
