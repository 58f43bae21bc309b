import re
from functools import partial
from smtplib import SMTPException
from unittest.mock import patch

import pytest
from django.core import mail
from django.test import Client

from approvals.jobs.leases import list_due_ids
from approvals.models import Counter
from support_agent.chat.models import EmailCode
from support_agent.chat.services.email_codes import delete_expired_codes, send_email_code
from support_agent.shop.models import Customer
from support_agent.shop.signals import pre_erase
from tests.chat.helpers import send_get, send_post
from tests.support.harness import ApiClient, assert_ok, run_concurrently
from tests.support.queries import capture_queries

EMAIL = "ada@example.org"


@pytest.fixture(autouse=True)
def mail_settings(harness, settings):
    settings.IS_MAIL_CONFIGURED = True


def send_due_codes():
    for pk in list_due_ids(EmailCode):
        send_email_code(pk)


def request_code(email=EMAIL):
    """Returns the `EmailCode` id, the mailed code and an incorrect code."""
    code_id = assert_ok(send_post("codes", {"email": email}))["id"]
    send_due_codes()
    code = re.search(r"\d{6}", mail.outbox[-1].body)[0]
    return code_id, code, f"{(int(code) + 1) % 10**6:06}"


def submit_code(code_id, code):
    return send_post(f"codes/{code_id}", {"code": code})


def test_the_mailed_code_signs_the_customer_in_once(harness):
    chat = harness.start_chat(harness.create_order(email=EMAIL))
    code_id, code, _ = request_code(" Ada@Example.org ")

    profile = assert_ok(send_get("me", ApiClient(assert_ok(submit_code(code_id, code))["token"])))

    assert mail.outbox[0].to == [EMAIL]
    assert (profile["email"], profile["conversations"][0]["id"]) == (EMAIL, chat.id)
    assert submit_code(code_id, code).status_code == 409


def test_a_code_request_is_the_same_for_known_and_unknown_addresses(harness):
    harness.create_order(email=EMAIL)

    for email in (EMAIL, "nobody@example.org"):
        with capture_queries() as queries:
            response = send_post("codes", {"email": email})
        assert (response.status_code, list(response.json())) == (202, ["id"])
        assert not any("shop_" in query["sql"] for query in queries)

    assert (mail.outbox, Customer.objects.count()) == ([], 1)
    send_due_codes()
    assert len({re.sub(r"\d", "", message.body) for message in mail.outbox}) == 1
    assert len(mail.outbox) == 2


def test_codes_and_rate_limit_keys_are_not_stored_in_plaintext():
    _, code, _ = request_code()

    assert code not in EmailCode.objects.get().digest
    assert not [key for key in Counter.objects.values_list("key", flat=True) if "ada@" in key or "192.0" in key]


def test_a_code_is_accepted_on_the_third_attempt_but_not_the_fourth():
    for failure_count, expected_status in ((2, 200), (3, 409)):
        code_id, code, wrong_code = request_code()
        errors = [submit_code(code_id, wrong_code).json()["detail"] for _ in range(failure_count)]
        assert "2 tries left" in errors[0]
        assert submit_code(code_id, code).status_code == expected_status


def test_concurrent_guesses_share_the_three_attempts():
    code_id, code, wrong_code = request_code()

    responses = run_concurrently(*[partial(submit_code, code_id, wrong_code)] * 8)

    assert sum("not the code" in response.json()["detail"] for response in responses) == 3
    assert submit_code(code_id, code).status_code == 409


def test_a_code_expires_after_ten_minutes_and_is_then_deleted(harness):
    first_id, first_code, _ = request_code()
    second_id, second_code, _ = request_code()

    with harness.travel_forward(minutes=9):
        assert submit_code(first_id, first_code).status_code == 200
    with harness.travel_forward(minutes=10):
        assert submit_code(second_id, second_code).status_code == 409
        delete_expired_codes()
    assert not EmailCode.objects.exists()


def test_codes_are_rate_limited_by_address_and_by_client_ip(harness):
    def request_from_six_ips():
        return [send_post("codes", {"email": EMAIL}, client_ip=f"198.51.100.{index}").status_code for index in range(6)]

    assert request_from_six_ips() == [202] * 5 + [429]
    with harness.travel_forward(hours=2):
        assert request_from_six_ips() == [202] * 5 + [429]
    with harness.travel_forward(hours=4):
        assert set(request_from_six_ips()) == {429}
    statuses = [send_post("codes", {"email": f"a{index}@example.org"}).status_code for index in range(11)]
    assert statuses == [202] * 10 + [429]


def test_a_failed_email_is_retried(harness):
    code_id = assert_ok(send_post("codes", {"email": EMAIL}))["id"]
    with patch("django.core.mail.backends.locmem.EmailBackend.send_messages", side_effect=SMTPException):
        send_due_codes()

    with harness.travel_forward(seconds=5):
        send_due_codes()
    with harness.travel_forward(minutes=5):
        send_due_codes()

    [message] = mail.outbox
    assert submit_code(code_id, re.search(r"\d{6}", message.body)[0]).status_code == 200


@pytest.mark.parametrize("address", ["ıda@example.org", "=?utf-8?q?ada?=@example.org"])
def test_address_rejected_by_the_smtp_backend_is_not_retried(harness, settings, address):
    settings.MAILERS = {"default": {"OPTIONS": {"host": "127.0.0.1"}}}
    assert_ok(send_post("codes", {"email": address}))

    with patch("smtplib.SMTP") as smtp_class:
        send_due_codes()

    smtp_class.return_value.sendmail.assert_not_called()
    assert EmailCode.objects.get().due_at is None


@pytest.mark.parametrize("email", ["", "ada", "a@b.org\nBcc: c@d.org", "a@b.org,c@d.org", "a(b)@c.org", "a\0@b.org", 7])
def test_an_invalid_address_is_rejected(email):
    assert send_post("codes", {"email": email}).status_code == 400


def test_verification_is_disabled_without_mail_settings(settings):
    settings.IS_MAIL_CONFIGURED = False
    page = Client().get("/chat/").text

    assert "cannot send email codes" in page
    assert 'data-do="verify"' not in page
    assert send_post("codes", {"email": EMAIL}).status_code == 409


def test_erasure_deletes_the_customers_pending_codes(harness):
    harness.create_order(email=EMAIL)
    request_code()
    request_code("other@example.org")

    pre_erase.send(Customer, customer=Customer.objects.get())

    assert EmailCode.objects.get().email == "other@example.org"
