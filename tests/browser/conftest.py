import os
import re
from contextlib import ExitStack, closing
from functools import cached_property
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from playwright.sync_api import expect

from payments_sim import Control, Simulator
from tests.support.browser import collect_browser_errors
from tests.support.harness import build_order, compute_order_total
from tests.support.model import ScriptedModel
from tests.support.processes import ProductServer, Redis, temporary_database, wait_until
from tests.support.shop_endpoint import FakeShopEndpoint


class StorefrontHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        storefront = self.server
        url = urlsplit(self.path)
        token_attribute = f'data-token="{storefront.token}"'
        if token_url := parse_qs(url.query).get("token_url"):
            token_attribute = f'data-token-url="{escape(token_url[0])}"'
        if url.path == "/token":
            content_type = "application/json"
            body = f'{{"token": "{storefront.token}"}}'
        else:
            content_type = "text/html"
            body = f"""<!doctype html><html lang="en"><title>Shop</title>
                <meta name="viewport" content="width=device-width"><main><h1>Shop</h1></main>
                <script src="{storefront.product_url}/static/widget.js" {token_attribute} defer></script>"""
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Security-Policy", f"default-src 'self' {storefront.product_url}")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *args):
        pass


class Storefront(ThreadingHTTPServer):
    """A fake shop site that embeds the widget. `token` is the signed-in customer's token, or "" for none."""

    token = ""
    product_url = ""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), StorefrontHandler)
        # `localhost` is cross-site to the product's 127.0.0.1, so the frame is a third-party context.
        self.url = f"http://localhost:{self.server_port}"
        Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *exc_info):
        self.shutdown()
        self.server_close()


class Site:
    """The real server, with a scripted model, the payment simulator, a storefront and a file-based mail backend."""

    def __init__(self, home, stack):
        self.model = stack.enter_context(closing(ScriptedModel()))
        endpoint = stack.enter_context(closing(FakeShopEndpoint()))
        simulator = stack.enter_context(Simulator())
        self.storefront = stack.enter_context(Storefront())
        self.provider = Control(simulator.url)
        self.mail_directory = home / "mail"
        env = {
            "ANTHROPIC_API_KEY": "sk-ant-tests",
            "ANTHROPIC_BASE_URL": self.model.url,
            "STRIPE_API_KEY": "sk_test_tests",
            "STRIPE_API_BASE": simulator.url,
            "SHOP_ENDPOINT_URL": endpoint.url,
            "SHOP_ENDPOINT_SECRET": endpoint.SECRET,
            "SUPPORT_AGENT_WIDGET_ORIGINS": self.storefront.url,
            "EMAIL_URL": f"filemail:///{self.mail_directory}",
        }
        if database_url := os.environ.get("TEST_DATABASE_URL"):
            env["DATABASE_URL"] = stack.enter_context(temporary_database(database_url))
            env["REDIS_URL"] = stack.enter_context(Redis(home)).url
        self.product = stack.enter_context(ProductServer(home, **env))
        self.url = self.storefront.product_url = self.product.url

    @cached_property
    def shop_token(self):
        return self.product.create_token("shop")

    @cached_property
    def supervisor_token(self):
        return self.product.create_token("supervisor")

    def call_api(self, token, path, body=None):
        response = self.product.call_api(token, path, body)
        assert response.ok, response.text
        return response.json()

    def issue_token(self, email):
        return self.call_api(self.shop_token, "/customer-tokens", {"email": email})["token"]

    def create_customer(self, *lines, **order_fields):
        """Returns the paid order and the token of a new customer."""
        order = build_order(*lines, **order_fields)
        total_cents = compute_order_total(order)
        charge_id = self.provider.charge(total_cents, "USD")["id"]
        order["payments"] = [{"provider": "stripe", "reference": charge_id, "amount_cents": total_cents}]
        self.call_api(self.shop_token, "/orders", order)
        return order, self.issue_token(order["customer"]["email"])

    def fetch_chat_json(self, token, path):
        return requests.get(f"{self.url}/chat/{path}", headers={"Authorization": f"Bearer {token}"}, timeout=30).json()

    def list_conversation_ids(self, token):
        return [conversation["id"] for conversation in self.fetch_chat_json(token, "me")["conversations"]]

    def count_unread_entries(self, token):
        update = self.fetch_chat_json(token, f"conversations/{self.list_conversation_ids(token)[0]}/thread")
        return update["seq"] - update["read_seq"]

    def renew_token(self, token):
        """Polls for a different token, because tokens that are issued within the same second are identical."""
        email = self.fetch_chat_json(token, "me")["email"]
        return wait_until(lambda: (new_token := self.issue_token(email)) != token and new_token)

    def approve_card(self, card):
        action_id = card.get_attribute("data-action")
        digest = card.get_attribute("data-digest")
        self.call_api(self.supervisor_token, f"/actions/{action_id}/approve", {"digest": digest})

    def run_turn(self, chat, text, *script):
        """Sends `text` and waits for the reply: the end of `script`, or the default. `chat` is a page or a frame."""
        replies = chat.locator(".message.assistant")
        expect(chat.locator("#chat")).to_have_attribute("aria-busy", "false")
        reply_count = replies.count()
        self.model.script.extend(script)
        chat.get_by_label("Message", exact=True).fill(text)
        chat.get_by_label("Message", exact=True).press("Enter")
        expect(replies).to_have_count(reply_count + 1)

    def verify_email(self, chat, email):
        """Completes the verification dialog, which must be open."""
        chat.get_by_label("Email", exact=True).fill(email)
        chat.get_by_role("button", name="Send code").click()
        chat.get_by_label("6-digit code").fill(wait_until(lambda: self.find_mailed_code(email)))
        chat.get_by_role("button", name="Verify", exact=True).click()

    def find_mailed_code(self, email):
        for path in self.mail_directory.glob("*"):
            text = path.read_text()
            if email in text and (match := re.search(r"(\d{6}) is", text)):
                return match[1]
        return None


@pytest.fixture(scope="session")
def running_site(tmp_path_factory):
    with ExitStack() as stack:
        yield Site(tmp_path_factory.mktemp("chat"), stack)


@pytest.fixture
def site(running_site, context):
    """Fails the test on any script error, CSP violation or cookie."""
    running_site.model.reset()
    running_site.storefront.token = ""
    running_site.browser_errors = browser_errors = collect_browser_errors(context)
    yield running_site
    assert (browser_errors, context.cookies()) == ([], [])


@pytest.fixture
def open_demo_tab(demo, context):
    """A function that clicks a start page button and returns the new tab. Fails on a script error or CSP violation."""
    browser_errors = collect_browser_errors(context)

    def open_tab(button_name):
        with context.new_page() as start_page:
            assert "default-src 'self'" in start_page.goto(demo.url).headers["content-security-policy"]
            with start_page.expect_popup() as popup:
                start_page.get_by_role("button", name=button_name).click()
            expect(popup.value.get_by_role("main")).to_be_visible()
            popup.value.wait_for_load_state()
        return popup.value

    yield open_tab
    assert browser_errors == []
