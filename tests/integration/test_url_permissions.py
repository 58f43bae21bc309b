"""Every URL of the URLconf, under every role. A new URL fails here until `ALLOWED_ROLES` covers it."""

import re
from fnmatch import fnmatchcase
from uuid import uuid4

import pytest
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from approvals.journal.models import Entry
from approvals.models import FollowUp
from support_agent.agent.models import Photo
from support_agent.policy.models import Article
from tests.support.harness import build_line, build_refund_call

ADMINS = {"admin"}
APPROVERS = ADMINS | {"supervisor"}
READERS = APPROVERS | {"auditor"}
SIGNED_IN = READERS | {"shop", "no role"}
CUSTOMERS = {"customer", "other customer"}
EVERYONE = SIGNED_IN | CUSTOMERS | {"anonymous", "deactivated"}

# The first match counts. Use a wildcard only where any new URL would be safe with those roles.
ALLOWED_ROLES = {
    "": EVERYONE,
    "healthz*": EVERYONE,
    "metrics": set(),
    "webhooks/stripe": EVERYONE,  # and then the signature decides
    "webhooks/shopify": set(),  # only a signature opens these two
    "shopify/token/": set(),
    "api/v1/": EVERYONE,
    "api/v1/schema": EVERYONE - {"deactivated"},  # a bad token is refused even here
    "api/v1/docs": EVERYONE - {"deactivated"},
    "api/v1/orders": {"shop"},
    "api/v1/orders/<>": READERS | {"shop"},
    "api/v1/products": {"shop"},
    "api/v1/customer-tokens": {"shop"},
    "api/v1/conversations": CUSTOMERS,
    "api/v1/conversations/<>": READERS | {"customer"},
    "api/v1/conversations/<>/*": {"customer"},
    "api/v1/actions/<>": READERS | {"customer"},
    "api/v1/actions/<>/confirm": {"customer"},
    "api/v1/actions/<>/withdraw": {"customer"},
    "api/v1/actions/<>/ask-again": {"customer"},
    "api/v1/actions/<>/*": APPROVERS,
    "api/v1/returns/<>/receive": APPROVERS | {"shop"},
    "api/v1/journal": READERS,
    "api/v1/journal.*": {"auditor", "admin"},
    "chat/": EVERYONE,
    "chat/widget/": EVERYONE,
    "chat/guests": EVERYONE,
    "chat/codes": EVERYONE,
    "chat/codes/<>": EVERYONE,
    "chat/me": CUSTOMERS,
    "chat/conversations/<>/*": {"customer"},
    "dashboard/overview/": READERS,
    "dashboard/photos/<>/": READERS,
    "dashboard/policy/*": ADMINS,
    "dashboard/import/": ADMINS,
    "dashboard/*": APPROVERS,
    "audit/*.csv": {"auditor", "admin"},
    "audit/*.jsonl": {"auditor", "admin"},
    "audit/*": READERS,
    "admin/logout/": EVERYONE,
    "admin/*/delete/": set(),
    "admin/shop/order/add/": set(),
    "admin/*": ADMINS,
    "accounts/login/": EVERYONE,
    "accounts/logout/": EVERYONE,
    "accounts/inactive/": EVERYONE,
    "accounts/*": SIGNED_IN,
}
PARAMETER = re.compile(r"\(\?P<.*?\)|<.*?>")


def iter_routes(patterns=None, prefix=""):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        if isinstance(pattern, URLResolver):
            yield from iter_routes(pattern.url_patterns, prefix + str(pattern.pattern))
        else:
            yield re.sub(r"[$^?]", "", PARAMETER.sub("<>", prefix + str(pattern.pattern)))


@pytest.fixture
def callers_and_ids(harness, settings):
    """Each role's `ApiClient`, and the ids of existing objects for each URL pattern."""
    settings.METRICS_TOKEN = "nobody's"
    order = harness.create_order(build_line("desk", 45000))
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, 45000))
    chat.post(f"/conversations/{chat.id}/person")
    photo = Photo.objects.create(conversation_id=chat.id, jpeg=b"")
    callers = {role: harness.create_user(role, role) for role in ("admin", "supervisor", "auditor", "shop")} | {
        "no role": harness.create_user("former", ""),
        "deactivated": harness.create_user("gone", "admin", is_active=False),
        "customer": chat,
        "other customer": harness.start_chat(harness.create_order()),
        "anonymous": None,
    }
    model_call = Entry.objects.filter(kind="model_call").first()
    ids = {
        r"calls/": [chat.id, model_call.seq],
        r"conversations/|chats/": [chat.id, photo.pk],
        r"photos/": [photo.pk],
        r"actions/|returns/|requests/": [action["id"]],
        r"follow-ups/": [FollowUp.objects.get().pk],
        r"orders?/": [order["number"]],
        r"user/": [harness.sue.user.pk],
        r"apitoken/": [harness.sue.user.tokens.get().pk],
        r"articles/": [Article.objects.create(title="Shipping", body="Two days.").pk],
        r"^admin/": ["staff"],
        r"": [uuid4()],
    }
    return callers, ids


def create_client(caller):
    """Returns a client with all of the caller's credentials: a session and a token."""
    headers = {"Authorization": f"Bearer {caller.token}"} if caller else {}
    client = Client(raise_request_exception=False, headers=headers)
    if getattr(caller, "user", None):
        client.force_login(caller.user)
    return client


def is_denied(response):
    """Another customer's conversation or action is denied with a 404."""
    if response.status_code == 404:
        return bool(re.search(rb"There is no such (conversation|action)", response.content))
    return response.status_code in (401, 403, 405) or "/login/" in response.get("Location", "")


def test_every_url_admits_only_its_roles(callers_and_ids):
    (callers, ids), actual, expected, server_errors = callers_and_ids, {}, {}, []
    clients = {role: create_client(caller) for role, caller in callers.items()}
    for route in sorted(iter_routes(), key=lambda route: route == "accounts/logout/"):
        expected[route] = next(
            (roles for glob, roles in ALLOWED_ROLES.items() if fnmatchcase(route, glob)), "not listed"
        )
        values = next(values for kind, values in ids.items() if re.search(kind, route))
        url = "/" + route.replace("<>", "{}").format(*values)
        resolve(url)
        actual[route] = set()
        for role, client in clients.items():
            responses = [client.get(url), client.post(url, "{}", "application/json")]
            server_errors += [(route, role) for response in responses if response.status_code >= 500]
            if not all(map(is_denied, responses)):
                actual[route].add(role)

    assert server_errors == []
    assert actual == expected
    assert [glob for glob in ALLOWED_ROLES if not any(fnmatchcase(route, glob) for route in actual)] == []
