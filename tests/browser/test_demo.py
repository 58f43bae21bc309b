"""The four steps of the start page, in Chromium, on the real `serve --demo`."""

from playwright.sync_api import expect

from tests.support.browser import assert_accessible


def send_message(chat, text):
    chat.get_by_label("Message", exact=True).fill(text)
    chat.keyboard.press("Enter")


def test_a_refund_is_requested_in_chat_approved_executed_and_shown_in_the_audit_log(demo, open_demo_tab):
    chat, inbox = open_demo_tab("Be the customer"), open_demo_tab("Be the supervisor")
    expect(chat.get_by_text("rule-based offline model")).to_be_visible()

    send_message(chat, "I was charged twice for order A-1842. Please refund the duplicate $79 charge.")
    chat.get_by_role("button", name="Confirm").click()
    expect(chat.locator(".notice.succeeded")).to_contain_text("$79.00 has been refunded")
    order = demo.request_json(demo.shop_token, "/orders/A-1842")
    assert order["status"] == "delivered"
    assert sorted(payment["refunded_cents"] for payment in order["payments"]) == [0, 7900]

    send_message(chat, "The espresso machine arrived damaged. Please refund $450.")
    chat.get_by_role("button", name="Confirm").click()
    card = chat.locator(".card", has_text="$450.00")
    expect(card).to_contain_text("Waiting for a supervisor")
    send_message(chat, "Meanwhile, where is my backpack?")
    expect(chat.locator(".message.assistant").last).to_contain_text("SP-A-1869-77")

    inbox.get_by_role("link", name="Maya Okafor · A-1857").click()
    expect(inbox.locator("#why")).to_contain_text("over the $100.00 limit")
    expect(inbox.locator("#records")).to_contain_text("Stripe ch_")
    expect(inbox.get_by_role("log")).to_contain_text("The espresso machine arrived damaged")
    assert_accessible(inbox)
    inbox.get_by_role("button", name="Approve", exact=True).click()
    inbox.get_by_role("button", name="Approve: Refund $450.00 for order A-1857").click()
    expect(card).to_contain_text("Done")
    expect(chat.locator(".notice.succeeded").last).to_contain_text("$450.00 has been refunded")
    assert_accessible(chat)

    audit = open_demo_tab("Be the auditor")
    audit.get_by_label("Order").fill("a-1857")
    audit.get_by_role("button", name="Search").click()
    audit.get_by_role("link", name="sofia approved the request").click()
    expected_timeline = [
        "I was charged twice",
        "The model asked for issue_refund",
        "the rules needed no approval",
        'Asked: {"order_id": "A-1842"',
        "Reference: re_",
        "the rules needed one approval",
        "Answered: the request is waiting for the customer",
        "sofia approved the request",
        "$450.00 has been refunded",
    ]
    expect(audit.locator(".timeline > li")).to_contain_text(expected_timeline)
    assert_accessible(audit)
    audit.get_by_role("link", name="What the model saw").first.click()
    expect(audit.get_by_text("charged_in_duplicate_cents").last).to_be_visible()
    assert_accessible(audit)


def test_the_start_page_and_the_error_pages_are_accessible(demo, open_demo_tab):
    page = open_demo_tab("Be the auditor")
    for path, status in (("/", 200), ("/nowhere/", 404), ("/dashboard/", 403), ("/audit/?tz=Mars", 400)):
        assert page.goto(demo.url + path).status == status
        assert_accessible(page)
