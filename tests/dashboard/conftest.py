import html
import re
from datetime import timedelta
from urllib.parse import urlencode

import pytest
from django.test import Client

from tests.support.harness import build_line, build_refund_call

# These are on every page that has a conversation, whatever the action's state.
CONVERSATION_FORM_NAMES = {"write", "note", "take_over"}


class InboxClient:
    """A staff user's session on the inbox, without a browser. A `target` is an action, a chat or a URL."""

    def __init__(self, user):
        self.client = Client()
        self.client.force_login(user)
        session = self.client.session
        session.set_expiry(timedelta(days=30))  # tests advance the clock past the default expiry
        session.save()

    def get_html(self, target="/dashboard/", **query):
        response = self.client.get(self.get_url(target) + (f"?{urlencode(query)}" if query else ""))
        assert response.status_code == 200, response.content
        return response.text

    def get_text(self, target="/dashboard/", element_id=None, **query):
        markup = self.get_html(target, **query)
        if element_id:
            markup = re.search(rf'<(\w+)[^>]* id="{element_id}".*?</\1>', markup, re.DOTALL)[0]
        return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())

    def list_row_urls(self, **query):
        return re.findall(r'<a class="entry" href="([^"?]+)', self.get_html(**query))

    def get_tab_counts(self):
        return dict(re.findall(r'id="tab-(\w+)".*?class="count[^>]*>([^<]+)', self.get_html(), re.DOTALL))

    def get_form_names(self, target):
        return set(re.findall(r'name="move" value="([^"]+)"', self.get_html(target))) - CONVERSATION_FORM_NAMES

    def post(self, target, form_name, **fields):
        digest_field = {"digest": target["digest"]} if isinstance(target, dict) else {}
        return self.client.post(self.get_url(target), {"move": form_name, **digest_field, **fields})

    def submit_form(self, target, form_name, **fields):
        """Asserts that the form succeeds, and returns the redirect's URL."""
        response = self.post(target, form_name, **fields)
        assert response.status_code == 302, self.extract_errors(response)
        return response.url

    def submit_expecting_error(self, target, form_name, **fields):
        """Asserts a 4xx response, and returns its error messages."""
        response = self.post(target, form_name, **fields)
        assert 400 <= response.status_code < 500
        return self.extract_errors(response)

    @staticmethod
    def extract_errors(response):
        messages = re.findall(r'(?:id="news"[^>]*><p[^>]*>|class="errorlist[^>]*><li>)([^<]+)', response.text)
        return html.unescape(" ".join(messages))

    @staticmethod
    def get_url(target):
        if isinstance(target, dict):
            return f"/dashboard/requests/{target['id']}/"
        return target if isinstance(target, str) else f"/dashboard/chats/{target.id}/"


@pytest.fixture
def inbox_factory():
    return lambda caller: InboxClient(caller.user)


@pytest.fixture
def sam(harness):
    return InboxClient(harness.sam.user)


@pytest.fixture
def sue(harness):
    return InboxClient(harness.sue.user)


@pytest.fixture
def refund_factory(harness):
    """Creates a refund in `awaiting_approval`, and returns `(order, chat, action)`."""

    def create_waiting_refund(cents=45000, reason="not_received", **order_fields):
        order = harness.create_order(build_line("desk", cents), **order_fields)
        chat = harness.start_chat(order)
        action = chat.propose_and_confirm(build_refund_call(order, cents, reason))
        assert action["state"] == "awaiting_approval"
        return order, chat, action

    return create_waiting_refund
