"""What a person waits for: a receipt in a real browser, and the demo's first page."""

import shutil
import tempfile
import time
from statistics import median

import requests
from playwright.sync_api import sync_playwright

from benchmarks.speed.comparison import REFUND_AMOUNTS, run_cycles
from benchmarks.speed.load import compute_p95
from tests.support.processes import ProductServer

APPROVAL_COUNT = 60
START_COUNT = 5
RECORD_CLICK_SCRIPT = "addEventListener('click', () => (window.clicked = Date.now()), true)"
RECORD_RECEIPT_SCRIPT = """new MutationObserver(() => {
    if (document.body.textContent.includes('has been refunded')) window.received ??= Date.now();
}).observe(document, { childList: true, subtree: true })"""


def measure_receipt_in_browser(environment):
    """From the supervisor's click in the inbox to the receipt on the customer's page, both in Chromium."""
    product, latencies = environment.start_product(), []
    run_cycles(product, 40)
    with (
        sync_playwright() as playwright,
        product.open_customers(APPROVAL_COUNT, expected_refunds=REFUND_AMOUNTS) as customers,
    ):
        launch_flags = ["--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=launch_flags)
        inbox = browser.new_page()
        inbox.context.add_cookies(
            [{"name": "sessionid", "value": product.create_session("supervisor"), "url": product.cluster.url}]
        )
        inbox.add_init_script(RECORD_CLICK_SCRIPT)
        for customer in customers:
            customer.request_refund()
            customer.close()
            with browser.new_page() as chat:
                chat.goto(f"{product.cluster.url}/chat/#token={customer.token}")
                chat.get_by_role("button", name="Withdraw").wait_for()
                chat.evaluate(f"() => {{ {RECORD_RECEIPT_SCRIPT} }}")
                inbox.goto(f"{product.cluster.url}/dashboard/requests/{customer.action['id']}/")
                inbox.keyboard.press("a")
                time.sleep(0.5)  # simulated reading time, in which both pages become idle
                inbox.get_by_role("button", name="Approve: ").click()
                time.sleep(0.5)  # polling the pages during the measured interval would slow them
                chat.get_by_text("has been refunded").first.wait_for()
                latencies.append(chat.evaluate("window.received") - inbox.evaluate("window.clicked"))
    return {
        "Approve click to receipt: median (ms)": median(latencies),
        "Approve click to receipt: p95 (ms)": compute_p95(latencies),
    }


def measure_demo_start(environment):
    def time_start(home):
        started_at = time.perf_counter()
        with ProductServer(home, demo=True) as demo:
            requests.get(demo.url, timeout=30).raise_for_status()
            return time.perf_counter() - started_at

    durations = []
    for _ in range(START_COUNT):
        with tempfile.TemporaryDirectory() as home:
            durations.append((time_start(home), time_start(home)))
    first_start, later_start = map(median, zip(*durations, strict=True))
    return {
        "`serve --demo` to the first page, with no data yet (s)": first_start,
        "The same, on a later start (s)": later_start,
    }
