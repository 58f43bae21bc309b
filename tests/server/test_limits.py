"""The limits in docs/settings.md that no other test covers. Bodies are sent to the real ASGI handler in chunks."""

import asyncio
import json
from datetime import timedelta
from types import SimpleNamespace

import pytest
import time_machine
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from support_agent.agent.models import Conversation
from support_agent.importing import forms
from support_agent.importing.models import Upload
from support_agent.server import handler
from support_agent.server.handler import PooledHandler
from tests.support.harness import run_concurrently

MEGABYTE = 1024 * 1024
IMPORT_PATH = "/dashboard/import/"


@pytest.fixture
def server(db):
    pooled_handler = PooledHandler()
    yield pooled_handler
    pooled_handler.executor.shutdown()
    assert pooled_handler.in_flight_bytes == 0


async def post_chunks(server, path, chunks, *, before_last_chunk=None, **headers):
    """Returns the response, with the server's peak `in_flight_bytes` and the number of chunks that it did not read."""
    chunks = list(chunks)
    response = SimpleNamespace(body=b"", peak_bytes=0, unread_chunks=len(chunks))
    headers = [(name.replace("_", "-").encode(), value.encode()) for name, value in headers.items()]

    async def receive():
        response.peak_bytes = max(response.peak_bytes, server.in_flight_bytes)
        response.unread_chunks -= 1
        if before_last_chunk and len(chunks) == 1:
            await before_last_chunk()
        return {"type": "http.request", "body": chunks.pop(0), "more_body": bool(chunks)}

    async def send(message):
        response.status = message.get("status") or response.status
        response.body += message.get("body", b"")

    scope = {"type": "http", "method": "POST", "path": path, "headers": [(b"host", b"localhost"), *headers]}
    await server(scope, receive, send)
    return response


def run_coroutine(coroutine):
    """Uses a new thread, because a browser test may have left an event loop running on this one."""
    return run_concurrently(lambda: asyncio.run(coroutine))[0]


def build_megabyte_chunks(count):
    return [bytes(MEGABYTE)] * count


def test_unbounded_body_is_rejected_and_not_buffered(server):
    response = run_coroutine(post_chunks(server, "/api/v1/orders", build_megabyte_chunks(1000)))

    assert (response.status, response.peak_bytes) == (413, 2 * MEGABYTE)
    assert json.loads(response.body) == {"detail": "The body is larger than 2097152 bytes."}
    assert response.unread_chunks > 950


def test_body_with_an_excessive_content_length_is_not_read(server):
    chunks = build_megabyte_chunks(300)

    response = run_coroutine(post_chunks(server, IMPORT_PATH, chunks, content_length=str(300 * MEGABYTE)))

    assert (response.status, response.unread_chunks) == (413, 300)


@pytest.mark.parametrize(
    ("user_name", "expected_status", "expected_megabytes"), [(None, 302, 2), ("sam", 403, 2), ("admin", 403, 4)]
)
def test_large_import_is_buffered_only_for_an_admin(
    harness, client, server, user_name, expected_status, expected_megabytes
):
    if user_name:
        client.force_login(getattr(harness, user_name).user)
    cookie = f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}"

    response = run_coroutine(post_chunks(server, IMPORT_PATH, build_megabyte_chunks(5), cookie=cookie))

    # The admin's request is authorized and buffered, and then fails the CSRF check.
    assert (response.status, response.peak_bytes) == (expected_status, expected_megabytes * MEGABYTE)


def test_large_photo_is_buffered_only_for_a_customer(harness, server):
    chat = harness.start_chat(harness.create_order())
    path = f"/chat/conversations/{chat.id}/photos"
    authorization = f"Bearer {chat.token}"

    anonymous = run_coroutine(post_chunks(server, path, build_megabyte_chunks(5)))
    authenticated = run_coroutine(post_chunks(server, path, build_megabyte_chunks(12), authorization=authorization))

    assert (anonymous.status, anonymous.peak_bytes) == (401, 2 * MEGABYTE)
    assert (authenticated.status, authenticated.peak_bytes) == (413, 11 * MEGABYTE)


def test_in_flight_limit_rejects_only_large_bodies(server, monkeypatch):
    monkeypatch.setattr(handler, "MAX_IN_FLIGHT_BYTES", MEGABYTE)
    concurrent_responses = []

    async def send_concurrent_requests():
        for body in (bytes(100_000), b"{}"):
            concurrent_responses.append(await post_chunks(server, "/api/v1/orders", [body]))

    chunks = [bytes(MEGABYTE), b""]
    first_request = post_chunks(server, "/api/v1/orders", chunks, before_last_chunk=send_concurrent_requests)
    first_response = run_coroutine(first_request)
    last_response = run_coroutine(post_chunks(server, "/api/v1/orders", [bytes(100_000)]))

    responses = [first_response, *concurrent_responses, last_response]
    assert [response.status for response in responses] == [401, 503, 401, 401]


def test_upload_page_reports_its_size_limit(harness, client, monkeypatch):
    monkeypatch.setattr(forms, "MAX_UPLOAD_MEGABYTES", 1)
    client.force_login(harness.admin.user)

    response = client.post(IMPORT_PATH, {"file": SimpleUploadedFile("orders.csv", bytes(MEGABYTE + 1))})

    assert "The file is larger than 1 MB" in response.text
    assert (response.status_code, Upload.objects.count()) == (400, 0)


@pytest.mark.parametrize(("depth", "is_too_deep"), [(200, False), (202, True)])
def test_json_nesting_depth_is_limited(harness, depth, is_too_deep):
    response = harness.shop.post("/orders", b"[" * depth + b"]" * depth)

    assert (response.status_code, "recursion limit" in response.text) == (400, is_too_deep)


def test_message_length_and_message_count_are_limited(harness):
    chat = harness.start_chat(harness.create_order())
    Conversation.objects.update(customer_messages=199)

    assert [chat.post_message("x" * length).status_code for length in (4001, 4000)] == [400, 202]
    response = chat.post_message("One more")
    assert (response.status_code, "limit of 200 messages" in response.text) == (409, True)


def test_conversation_creation_is_rate_limited(harness):
    chat = harness.start_chat(harness.create_order())
    with time_machine.travel(timezone.now() + timedelta(minutes=2), tick=False):
        assert [chat.post("/conversations").status_code for _ in range(31)] == [201] * 30 + [429]
