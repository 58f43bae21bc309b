"""The chat page in Chromium, against the real server."""

from datetime import datetime
from io import BytesIO
from threading import Event
from zoneinfo import ZoneInfo

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.browser import find_serious_violations
from tests.support.harness import build_line, build_refund_call
from tests.support.model import build_tool_use
from tests.support.processes import wait_until

SET_HIDDEN_SCRIPT = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def sign_in(site, page, *lines):
    order, token = site.create_customer(*lines)
    page.goto(f"{site.url}/chat/#token={token}")
    expect(page.get_by_role("button", name="Send a photo")).to_be_visible()
    return order, token


def send_message(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    page.get_by_role("button", name="Send", exact=True).click()


@pytest.mark.browser_context_args(timezone_id="Asia/Tokyo", locale="en-GB", viewport={"width": 375, "height": 700})
def test_a_refund_goes_from_a_starter_to_a_receipt(site, page):
    order, token = sign_in(site, page, build_line("desk", 45000))
    assert page.url == f"{site.url}/chat/"
    assert find_serious_violations(page) == []

    reply_released = Event()
    refund_call = build_refund_call(order, 45000)
    site.model.script.extend([lambda: reply_released.wait(20) and refund_call, "The card is ready."])
    page.get_by_role("button", name="I want to return something").click()
    expect(page.locator("#activity")).to_be_visible()
    reply_released.set()
    card = page.locator(".card")
    card.get_by_role("button", name="Confirm").click()
    expect(card).to_contain_text("Waiting for a supervisor")
    expect(card).to_be_focused()
    action_id = card.get_attribute("data-action")
    expires_at = datetime.fromisoformat(site.call_api(token, f"/actions/{action_id}")["expires_at"])
    expect(card.locator("time")).to_contain_text(f"{expires_at.astimezone(ZoneInfo('Asia/Tokyo')):%-H:%M}")

    site.approve_card(card)
    expect(page.locator(".notice.succeeded")).to_contain_text("$450.00 has been refunded")
    expect(page.get_by_role("log")).to_contain_text("$450.00 has been refunded")
    page.emulate_media(color_scheme="dark")
    assert find_serious_violations(page) == []

    thread_text = page.locator("#thread").inner_text()
    page.reload()
    expect(page.locator("#thread")).to_have_text(thread_text, use_inner_text=True)
    expect(page.get_by_role("log")).to_be_empty()


def test_updates_to_a_hidden_tab_render_once_and_are_marked_read_when_it_is_visible(site, page):
    order, token = sign_in(site, page, build_line("desk", 45000))
    site.run_turn(page, "It is broken", build_refund_call(order, 45000))
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator(".card")).to_contain_text("Waiting for a supervisor")
    action_id = page.locator(".card").get_attribute("data-action")

    page.evaluate(SET_HIDDEN_SCRIPT, True)
    site.approve_card(page.locator(".card"))
    wait_until(lambda: site.call_api(token, f"/actions/{action_id}")["state"] == "succeeded")
    assert site.count_unread_entries(token) > 0
    page.evaluate(SET_HIDDEN_SCRIPT, False)

    expect(page.locator(".notice.succeeded")).to_have_count(1)
    expect(page.locator(".card")).to_contain_text("Done")
    wait_until(lambda: site.count_unread_entries(token) == 0)


def test_a_message_is_stored_once_despite_a_lost_request_a_lost_response_and_a_reload(site, page):
    sign_in(site, page)
    page.route("**/messages", lambda route: route.abort())
    send_message(page, "Where is my lamp?")
    expect(page.locator("#outbox")).to_contain_text("Not sent. We cannot reach the shop")
    page.reload()
    expect(page.locator("#outbox")).to_contain_text("Not sent")

    page.route("**/thread?*", lambda route: route.abort())
    page.route("**/messages", lambda route: (route.fetch(), route.abort()))
    page.get_by_role("button", name="Retry").click()
    expect(page.locator("#offline")).to_be_visible()
    page.unroute("**/messages")
    page.get_by_role("button", name="Retry").click()
    page.unroute("**/thread?*")

    expect(page.locator(".message.assistant")).to_have_count(1)
    expect(page.locator(".message.customer")).to_have_count(1)
    expect(page.locator("#offline")).to_be_hidden()


def test_a_message_written_offline_is_sent_on_reconnection(site, page):
    sign_in(site, page)
    site.run_turn(page, "Hello")
    page.route("**/conversations/**", lambda route: route.abort())
    page.get_by_label("Message", exact=True).fill("Still there?")
    page.keyboard.press("Enter")
    page.evaluate(SET_HIDDEN_SCRIPT, False)
    expect(page.locator("#offline")).to_be_visible()
    expect(page.get_by_role("button", name="Retry")).to_be_visible()

    page.unroute("**/conversations/**")
    page.evaluate(SET_HIDDEN_SCRIPT, False)

    expect(page.locator("#thread .message.customer .bubble")).to_have_text(["Hello", "Still there?"])
    expect(page.locator(".message.assistant")).to_have_count(2)


def test_errors_show_their_reason_and_preserve_the_draft(site, page):
    order, token = sign_in(site, page)
    message_input = page.get_by_label("Message", exact=True)
    send_message(page, "x" * 4002)
    expect(page.get_by_role("alert")).to_contain_text("Please cut 2.")
    expect(message_input).to_have_value("x" * 4002)

    site.run_turn(page, "It is scratched", build_refund_call(order, 500))
    card = page.locator(".card")
    page.evaluate(SET_HIDDEN_SCRIPT, True)
    action_id = card.get_attribute("data-action")
    site.call_api(token, f"/actions/{action_id}/withdraw", {"digest": card.get_attribute("data-digest")})
    card.get_by_role("button", name="Confirm").click()
    expect(page.get_by_role("alert")).to_have_text("This request is now: withdrawn.")

    other_conversation_id = site.call_api(token, "/conversations", {})["id"]
    for index in range(29):
        body = {"text": "Hello", "client_id": str(index)}
        site.call_api(token, f"/conversations/{other_conversation_id}/messages", body)
    send_message(page, "One too many")
    expect(page.locator("#outbox")).to_contain_text("more than 30 messages in a minute")

    page.route("**/messages", lambda route: route.continue_(headers={"Authorization": "Bearer expired"}))
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    expect(page.locator("#thread")).to_be_empty()
    expect(message_input).to_have_value("One too many")


def test_enter_does_not_send_during_ime_composition_or_with_shift(site, page):
    sign_in(site, page)
    message_input = page.get_by_label("Message", exact=True)
    message_input.fill("へんぴん")

    for event_init in ({"isComposing": True}, {"keyCode": 229}, {"shiftKey": True}):
        message_input.dispatch_event("keydown", {"key": "Enter", **event_init})
        expect(message_input).to_have_value("へんぴん")
    message_input.dispatch_event("keydown", {"key": "Enter"})
    expect(page.locator("#thread .customer .bubble")).to_have_text("へんぴん")


def test_an_image_in_a_model_reply_is_not_loaded_but_an_uploaded_photo_is(site, page):
    sign_in(site, page)
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    image_url = f"{site.storefront.url}/12-Mill-Lane.png"
    site.run_turn(page, "Hello", f'![parcel]({image_url}) <img src="{image_url}">')
    expect(page.locator(".assistant .bubble")).to_contain_text("![parcel]")

    png = BytesIO()
    Image.new("RGB", (64, 48)).save(png, "PNG")
    page.locator("#file").set_input_files({"name": "dent.png", "mimeType": "image/png", "buffer": png.getvalue()})

    expect(page.locator(".photo img")).to_have_js_property("naturalWidth", 64)
    assert [url for url in requested_urls if site.url not in url] == []


def test_a_new_message_does_not_scroll_a_thread_that_is_scrolled_up(site, page):
    _, token = sign_in(site, page)
    site.run_turn(page, "Hello", "A line.\n\n" * 60)
    page.locator("#scroll").evaluate("s => new Promise(done => { s.onscroll = done; s.scrollTop = 0; })")

    site.call_api(token, f"/conversations/{site.list_conversation_ids(token)[0]}/person", {})

    expect(page.locator("#thread")).to_contain_text("A person has been called")
    expect(page.locator("#scroll")).to_have_js_property("scrollTop", 0)
    page.get_by_role("button", name="New messages").click()
    expect(page.locator("#thread .notice")).to_be_in_viewport()


def test_verifying_one_email_and_then_another_merges_no_history(site, page):
    first_order, _ = site.create_customer()
    second_order, _ = site.create_customer()
    page.goto(f"{site.url}/chat/")
    site.run_turn(page, "Where is my order?")

    page.get_by_role("button", name="Verify your email").click()
    assert find_serious_violations(page) == []
    site.verify_email(page, first_order["customer"]["email"])
    expect(page.get_by_role("button", name="Send a photo")).to_be_visible()
    expect(page.locator("#thread")).to_be_empty()
    expect(page.get_by_label("Message", exact=True)).to_have_value("Where is my order?")

    site.run_turn(page, "And the other one?", build_tool_use("get_order", order_id=second_order["number"]))
    page.get_by_role("button", name="Verify another email").click()
    site.verify_email(page, second_order["customer"]["email"])
    expect(page.locator("#thread")).to_be_empty()
    page.get_by_label("Menu").click()
    expect(page.locator("#menu")).to_contain_text(second_order["customer"]["email"])

    page.get_by_role("button", name="Sign out").click()
    page.reload()
    expect(page.get_by_role("button", name="Verify your email")).to_be_visible()


def test_an_emailed_link_opens_the_conversation_only_for_its_owner(site, page):
    order, token = sign_in(site, page)
    site.run_turn(page, "My first chat")
    link = f"{site.url}/chat/?conversation={site.list_conversation_ids(token)[0]}"
    page.get_by_label("Menu").click()
    page.get_by_role("button", name="New chat").click()
    site.run_turn(page, "My second chat")
    assert len(site.list_conversation_ids(token)) == 2

    sign_in(site, page)  # a different customer, in the same tab
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("verify the address")
    expect(page.locator("#thread")).to_be_empty()

    tab = page.context.new_page()
    tab.goto(link)
    site.verify_email(tab, order["customer"]["email"])
    expect(tab.locator(".customer .bubble")).to_have_text("My first chat")
