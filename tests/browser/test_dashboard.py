"""The inbox in Chromium. The tests use the demo server, because it has live updates and a populated queue."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.processes import wait_until

DISPATCH_ENTER_SCRIPT = """(field, options) =>
    field.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', bubbles: true, ...options}))"""
# live.js sets a timer of `PAUSE_MS` after each attempt to refresh, whether or not the attempt sent a request.
COUNT_REFRESH_ATTEMPTS_SCRIPT = """() => {
    const setTimeout = window.setTimeout;
    window.refreshAttemptCount = 0;
    window.setTimeout = (callback, delay) => {
        if (delay === 1000) window.refreshAttemptCount++;
        return setTimeout(callback, delay);
    };
}"""


@pytest.fixture
def inbox(demo, open_demo_tab):
    demo.wait_for_history()
    return open_demo_tab("Be the supervisor")


def open_action(inbox, action):
    inbox.get_by_role("link", name=action["order_id"]).click()
    expect(inbox.locator("#case-title")).to_contain_text(action["order_id"])


def get_state(demo, action):
    return demo.request_json(demo.supervisor_token, f"/actions/{action['id']}")["state"]


def test_actions_are_decided_by_keyboard_and_no_single_key_submits_an_approval(demo, inbox):
    first, second = demo.create_waiting_refund(), demo.create_waiting_refund()
    open_action(inbox, second)
    inbox.keyboard.press("k")
    expect(inbox.locator("#case-title")).to_contain_text(first["order_id"])

    for key in ("a", "a", "Enter", "Space"):
        inbox.keyboard.press(key)
    expect(inbox.get_by_role("button", name="Approve: Refund $450.00")).to_be_visible()
    assert_accessible(inbox)
    assert get_state(demo, first) == "awaiting_approval"
    inbox.keyboard.press("Control+Enter")
    expect(inbox.locator("#votes")).to_contain_text("You approved it")

    inbox.keyboard.press("j")
    expect(inbox.locator("#case-title")).to_contain_text(second["order_id"])
    inbox.keyboard.press("r")
    inbox.keyboard.type("Just a mark, and a joke is not a crack.")
    inbox.keyboard.press("Control+Enter")
    expect(inbox.locator("#explanation")).to_contain_text("Just a mark, and a joke is not a crack.")

    inbox.go_back()
    expect(inbox.locator("#case-title")).to_contain_text(first["order_id"])
    inbox.keyboard.press("?")
    expect(inbox.get_by_role("dialog", name="Keys")).to_be_visible()


def test_a_live_update_keeps_the_selection_and_drafts_and_a_conflict_names_the_first_voter(demo, inbox):
    action = demo.create_waiting_refund()
    open_action(inbox, action)
    inbox.keyboard.press("n")
    inbox.keyboard.type("Rang the carrier")
    inbox.get_by_role("button", name="Reject", exact=True).click()
    inbox.keyboard.type("The photo shows")

    expect(inbox.get_by_role("link", name=demo.create_waiting_refund()["order_id"])).to_be_visible()
    expect(inbox.locator(".entry[aria-current]")).to_contain_text(action["order_id"])
    demo.request_json(demo.supervisor_token, f"/actions/{action['id']}/approve", {"digest": action["digest"]})
    expect(inbox.locator("#votes")).to_contain_text("approved it")

    inbox.keyboard.type(" no damage.")
    expect(inbox.locator("#reject-reason")).to_have_value("The photo shows no damage.")
    expect(inbox.locator("#note-text")).to_have_value("Rang the carrier")
    inbox.keyboard.press("Control+Enter")
    expect(inbox.locator("#news")).to_contain_text(inbox.locator("#votes strong").inner_text().split()[0])
    assert get_state(demo, action) != "rejected"


def test_a_live_update_sends_no_request_during_navigation(demo, inbox):
    action = demo.create_waiting_refund()
    blocked_routes = []
    inbox.get_by_role("link", name=action["order_id"]).wait_for()
    inbox.route("**/dashboard/requests/**", lambda route: blocked_routes.append(route))
    with inbox.expect_request("**/dashboard/requests/**"):
        inbox.get_by_role("link", name=action["order_id"]).click()
    requested_urls = []
    inbox.on("request", lambda request: requested_urls.append(request.url))
    inbox.evaluate(COUNT_REFRESH_ATTEMPTS_SCRIPT)

    newer_action = demo.create_waiting_refund()
    # The first attempt may have started before the navigation.
    wait_until(lambda: inbox.evaluate("window.refreshAttemptCount") >= 2)
    assert requested_urls == []

    inbox.unroute("**/dashboard/requests/**")
    expect(inbox.get_by_role("link", name=newer_action["order_id"])).to_be_visible()
    expect(inbox.locator("#case-title")).to_contain_text(action["order_id"])


def test_enter_does_not_submit_during_ime_composition(demo, inbox):
    open_action(inbox, demo.create_waiting_refund())
    inbox.keyboard.press("r")
    inbox.keyboard.insert_text("はそん")
    for event_options in ({"isComposing": True}, {"keyCode": 229}):
        inbox.locator("#reject-reason").evaluate(DISPATCH_ENTER_SCRIPT, event_options | {"ctrlKey": True})

    inbox.locator("#reject-reason").fill("破損はありません")
    inbox.locator("#reject-reason").evaluate(DISPATCH_ENTER_SCRIPT, {"ctrlKey": True})
    expect(inbox.locator("#explanation")).to_contain_text("破損はありません")


def test_a_conversation_is_taken_over_answered_and_handed_back(inbox, open_demo_tab):
    chat = open_demo_tab("Chat as Élise")
    chat.get_by_role("button", name="Talk to a person").click()
    inbox.keyboard.press("2")
    inbox.get_by_role("link", name="Élise Marchand").click()
    inbox.locator(".task").get_by_role("button", name="Take over").click()
    expect(inbox.get_by_text("You have the chat")).to_be_visible()
    assert_accessible(inbox)

    for key, text in (("n", "A regular."), ("m", "Bonjour, I am here.")):
        inbox.keyboard.press(key)
        inbox.keyboard.type(text)
        inbox.keyboard.press("Control+Enter")
        expect(inbox.get_by_role("log")).to_contain_text(text)
        inbox.keyboard.press("Escape")
    expect(chat.locator(".message.staff")).to_contain_text("Bonjour, I am here.")
    expect(chat.locator("#thread")).not_to_contain_text("A regular.")

    inbox.locator(".task").get_by_role("button", name="Hand back to the AI").click()
    expect(chat.locator("#thread")).to_contain_text("You are chatting with the AI again.")


def test_a_follow_up_and_the_proposal_form_are_accessible(demo, inbox):
    inbox.goto(f"{demo.url}/dashboard/?tab=attention&kind=return")
    assert_accessible(inbox)
    inbox.keyboard.press("j")
    inbox.get_by_role("button", name="Receive the goods").click()
    assert_accessible(inbox)
    inbox.keyboard.press("Escape")
    inbox.get_by_role("link", name="Raise a request").click()
    inbox.get_by_label("Request", exact=True).select_option("change_address")
    expect(inbox.get_by_label("Postal code")).to_be_visible()
    assert_accessible(inbox)
