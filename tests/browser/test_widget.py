"""The widget, embedded in a cross-site storefront."""

from playwright.sync_api import expect

from tests.support.browser import find_serious_violations
from tests.support.harness import build_line, build_refund_call

# Simulates a browser that blocks third-party storage.
BLOCK_FRAME_STORAGE_SCRIPT = """if (window !== top) for (const name of ["localStorage", "sessionStorage", "indexedDB"])
    Object.defineProperty(window, name, {get() { throw new DOMException("Blocked", "SecurityError"); }});"""


def open_chat(page, url=None):
    if url:
        page.goto(url)
    page.get_by_role("button", name="Support chat", expanded=False).click()
    chat = page.frame_locator("iframe")
    expect(chat.locator("#chat")).to_have_attribute("aria-busy", "false")
    return chat


def test_a_pending_refund_persists_across_navigation_without_frame_storage(site, page):
    page.add_init_script(BLOCK_FRAME_STORAGE_SCRIPT)
    order, site.storefront.token = site.create_customer(build_line("desk", 45000))
    chat = open_chat(page, site.storefront.url)
    site.run_turn(chat, "It is broken", build_refund_call(order, 45000))
    chat.get_by_role("button", name="Confirm").click()
    expect(chat.locator(".card")).to_contain_text("Waiting for a supervisor")

    page.goto(f"{site.storefront.url}/basket")
    expect(chat.locator(".card")).to_be_visible()
    assert find_serious_violations(page) == []
    assert site.storefront.token not in page.evaluate("JSON.stringify(sessionStorage)")

    chat.get_by_label("Close the chat").click()
    expect(page.get_by_role("button", name="Support chat")).to_be_focused()
    site.approve_card(chat.locator(".card"))
    page.get_by_role("button", name="unread").click()
    expect(chat.locator(".notice.succeeded")).to_be_visible()


def test_a_guest_conversation_survives_navigation_but_not_a_sign_in(site, page):
    page.add_init_script(BLOCK_FRAME_STORAGE_SCRIPT)
    chat = open_chat(page, site.storefront.url)
    site.run_turn(chat, "Do you ship to Japan?")

    page.goto(f"{site.storefront.url}/basket")
    expect(chat.locator("#thread")).to_contain_text("Japan")

    for token in (site.create_customer()[1], ""):
        site.storefront.token = token
        expect(open_chat(page, site.storefront.url).locator("#thread")).to_be_empty()


def test_switching_customers_clears_the_thread_and_the_draft_in_every_tab(site, page):
    _, ada_token = site.create_customer()
    site.storefront.token = ada_token
    chat = open_chat(page, site.storefront.url)
    site.run_turn(chat, "Ada's secret")
    chat.get_by_label("Message", exact=True).fill("Ada's draft")

    _, ben_token = site.create_customer()
    site.storefront.token = ben_token
    site.run_turn(open_chat(page.context.new_page(), site.storefront.url), "Ben's question")
    expect(page.locator("iframe")).to_have_count(0)
    expect(open_chat(page).locator("#thread")).to_be_empty()

    chat = open_chat(page, site.storefront.url)
    expect(chat.locator(".customer .bubble")).to_have_text(["Ben's question"])
    expect(chat.get_by_label("Message", exact=True)).to_be_empty()
    assert len({*site.list_conversation_ids(ada_token), *site.list_conversation_ids(ben_token)}) == 2


def test_the_token_url_is_refetched_so_a_session_change_needs_no_navigation(site, page):
    _, site.storefront.token = site.create_customer()
    chat = open_chat(page, f"{site.storefront.url}/?token_url=/token")
    site.run_turn(chat, "Ada's secret")

    page.route("**/messages", lambda route: route.continue_(headers={"Authorization": "Bearer expired"}), times=1)
    site.storefront.token = site.renew_token(site.storefront.token)
    chat.get_by_label("Message", exact=True).fill("Still there?")
    with page.expect_request("**/token"):
        chat.get_by_label("Message", exact=True).press("Enter")
    expect(chat.locator("#thread")).to_contain_text("Ada's secret")
    expect(chat.get_by_label("Message", exact=True)).to_have_value("Still there?")

    chat.get_by_label("Close the chat").click()
    site.storefront.token = ""
    page.get_by_role("button", name="Support chat").click()
    expect(chat.get_by_role("button", name="Verify your email")).to_be_visible()
    expect(chat.locator("#thread")).to_be_empty()


def test_an_unlisted_origin_cannot_frame_the_chat(site, page):
    _, site.storefront.token = site.create_customer()
    page.goto(site.storefront.url.replace("localhost", "127.0.0.1"))

    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.get_by_role("button", name="Support chat").click()

    expect(page.frame_locator("iframe").locator("#chat")).to_have_count(0)
    site.browser_errors.clear()


def test_the_frame_accepts_a_token_only_from_a_listed_parent_origin(site, page):
    _, token = site.create_customer()
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(f"{site.url}/chat/widget/")  # `window.parent` is the page itself, whose origin is not listed

    page.evaluate(
        "token => new Promise(done => { onmessage = done; postMessage({type: 'start', token}, '*'); }).then(() => 0)",
        token,
    )

    expect(page.locator("#chat")).to_have_attribute("aria-busy", "true")
    assert f"{site.url}/chat/me" not in requested_urls
