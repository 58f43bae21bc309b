"""Requests to the chat page's internal endpoints, as its script sends them."""

from django.test import Client

from tests.support.harness import assert_ok


def build_auth_headers(caller):
    return {"Authorization": f"Bearer {caller.token}"} if caller else {}


def send_get(path, caller=None, **query):
    return Client().get(f"/chat/{path}", query, headers=build_auth_headers(caller))


def send_post(path, body, caller=None, *, client_ip="192.0.2.1", **headers):
    content_type = "application/octet-stream" if isinstance(body, bytes) else "application/json"
    headers = build_auth_headers(caller) | headers
    return Client().post(f"/chat/{path}", body, content_type, headers=headers, REMOTE_ADDR=client_ip)


def fetch_thread(chat, **query):
    return assert_ok(send_get(f"conversations/{chat.id}/thread", chat, **query))
