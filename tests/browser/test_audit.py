"""The audit pages in Chromium, on the demo's month of sample history."""

import csv
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.processes import ROOT


@pytest.fixture
def audit_page(demo, open_demo_tab):
    demo.wait_for_history()
    return open_demo_tab("Be the auditor")


def download_file(page, link_name):
    with page.expect_download() as download_info:
        page.get_by_role("link", name=link_name).click()
    return download_info.value.path()


def download_csv_rows(page):
    with download_file(page, "Export CSV").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def has_fallback_description(row):
    return row["summary"].lower() == f"{row['kind']} {row['outcome']}".replace("_", " ").strip()


def test_a_search_and_its_export_contain_the_same_entries_in_the_requested_time_zone(audit_page):
    audit_page.get_by_label("Kind").select_option("decision")
    audit_page.get_by_label("Outcome").select_option("rejected")
    audit_page.get_by_label("Time zone").fill("Asia/Tokyo")
    audit_page.get_by_role("button", name="Search").click()
    expect(audit_page.get_by_text("Times are in Asia/Tokyo")).to_be_visible()
    assert_accessible(audit_page)

    timestamps = [element.get_attribute("datetime") for element in audit_page.locator("tbody time").all()]
    assert [row["at"] for row in download_csv_rows(audit_page)] == timestamps[::-1] != []
    assert all(timestamp.endswith("+09:00") for timestamp in timestamps)


def test_the_money_report_and_its_export_contain_the_same_movements(audit_page):
    audit_page.get_by_role("link", name="Money").click()
    audit_page.get_by_role("link", name="Last 90 days").click()
    expect(audit_page.get_by_role("rowheader")).to_have_text(["EUR", "USD"])
    assert_accessible(audit_page)

    order_numbers = audit_page.locator("#movements [data-label=Order]").all_inner_texts()
    assert [row["order"] for row in download_csv_rows(audit_page)] == order_numbers


def test_the_log_verifies_on_the_integrity_page_and_from_an_export(audit_page):
    audit_page.get_by_role("link", name="Integrity").click()
    audit_page.get_by_role("button", name="Verify now").click()
    expect(audit_page.get_by_text("The log is intact.")).to_be_visible()
    assert_accessible(audit_page)

    export_path = download_file(audit_page, "Export the whole log")
    public_key = audit_page.locator("#public-key").inner_text()
    command = [sys.executable, "-m", "approvals.journal.verify_export", export_path, "--public-key", public_key]
    assert subprocess.run(command, cwd=ROOT, env={}, capture_output=True).returncode == 0


def test_every_demo_entry_has_a_specific_description(audit_page):
    assert [row["summary"] for row in download_csv_rows(audit_page) if has_fallback_description(row)] == []
