from datetime import UTC, datetime
from uuid import uuid4

import pytest
from django.test import Client

from approvals.models import Action
from support_agent.agent.models import Photo
from support_agent.agent.services.erasure import erase_customer
from support_agent.shop.models import Customer
from tests.support.harness import build_line, build_refund_call
from tests.support.model import build_tool_use

MARKUP_PAYLOAD = '<img src="https://evil.example/x"> ![x](https://evil.example/y) [here](https://evil.example/z)'


def test_markup_from_every_source_is_escaped(harness, sam):
    order = harness.create_order(
        build_line("desk", 45000, name=MARKUP_PAYLOAD),
        note=MARKUP_PAYLOAD,
        customer={"email": "a@b.org", "name": MARKUP_PAYLOAD},
    )
    chat = harness.start_chat(order)
    chat.run_turn(MARKUP_PAYLOAD, MARKUP_PAYLOAD)
    chat.call_tool(build_tool_use("escalate_to_human", summary=MARKUP_PAYLOAD))
    action = chat.propose_and_confirm(build_refund_call(order, 45000))
    sam.submit_form(action, "note", text=MARKUP_PAYLOAD)

    for page in (
        sam.get_html(action),
        sam.get_html(chat),
        sam.get_html(q=MARKUP_PAYLOAD),
        sam.get_html(f"{sam.get_url(chat)}raise/", order=MARKUP_PAYLOAD),
    ):
        assert "evil.example" in page
        assert 'src="https://evil' not in page
        assert 'href="https://evil' not in page


def test_a_photo_is_shown_on_the_action_page_and_requires_a_reader_role(harness, sam, inbox_factory, refund_factory):
    _, chat, action = refund_factory()
    url = f"/dashboard/photos/{Photo.objects.create(conversation_id=chat.id, jpeg=b'jpeg').pk}/"
    assert f'<img src="{url}"' in sam.get_html(action)

    response = inbox_factory(harness.auditor).client.get(url)
    assert (response.content, response["Content-Type"]) == (b"jpeg", "image/jpeg")
    assert {"private", "no-store"} <= set(response["Cache-Control"].split(", "))
    assert (Client().get(url).status_code, inbox_factory(harness.shop).client.get(url).status_code) == (302, 403)


def test_times_use_and_name_the_policy_time_zone(harness, sam, refund_factory):
    _, _, action = refund_factory()
    harness.set_policy(time_zone="Asia/Tokyo")
    Action.objects.update(confirmed_at=datetime(2026, 2, 28, 15, 10, tzinfo=UTC))

    assert "Confirmed 1 Mar, 00:10 JST" in sam.get_text(action, "heading")
    assert "Times are in Asia/Tokyo" in sam.get_text()


@pytest.mark.parametrize(
    ("setting", "notice"),
    [
        ("IS_MAIL_CONFIGURED", "No mail"),
        ("STRIPE_API_KEY", "No payment provider"),
        ("SHOP_ENDPOINT_URL", "No shop connection"),
    ],
)
def test_the_page_lists_disabled_features(sam, settings, setting, notice):
    settings.IS_MAIL_CONFIGURED = True
    assert "turned off" not in sam.get_text()

    setattr(settings, setting, "")
    assert sam.get_text(element_id="turned-off").startswith(f"{notice}: what is turned off {notice}.")


def test_an_erased_customers_pages_omit_personal_data_and_reject_new_messages(harness, sam, refund_factory):
    order, chat, action = refund_factory()
    chat.call_tool(build_tool_use("escalate_to_human", summary="Ada is upset."))
    chat.run_turn("Refund me", "I have refunded $500 to your card.")
    sam.submit_form(action, "note", text="Ada called.")
    follow_up_urls = sam.list_row_urls(tab="attention")
    erase_customer(Customer.objects.get(conversations=chat.id), actor="system")
    Action.objects.update(arguments={}, preview={})

    for page in (action, chat, *follow_up_urls):
        text = sam.get_text(page)
        assert "Erased customer" in text
        assert all(personal_value not in text for personal_value in ("Ada", "Mill Lane", order["customer"]["email"]))
    assert sam.get_text(action, "case-title") == f"Refund for order {order['number']}"
    assert "$450.00" in sam.get_text(tab="done", element_id="rows")
    for form_name in ("write", "note", "take_over"):
        assert "erased" in sam.submit_expecting_error(chat, form_name, text="Ada")


@pytest.mark.parametrize("query", ["tab=all", "tool=x", "state=x", "after=x", "q=%00", f"q={'x' * 256}", "kind=%00"])
def test_an_invalid_query_string_returns_400_with_a_message(sam, query):
    response = sam.client.get(f"/dashboard/?{query}")
    assert (response.status_code, bool(sam.extract_errors(response))) == (400, True)


def test_unknown_ids_return_404(sam):
    for path in (f"requests/{uuid4()}", f"chats/{uuid4()}", f"photos/{uuid4()}", f"follow-ups/{10**30}"):
        assert sam.client.get(f"/dashboard/{path}/").status_code == 404
    assert "page of a request" in sam.submit_expecting_error("/dashboard/", "approve", digest="x")
