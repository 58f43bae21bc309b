import base64
import hashlib
import hmac
import re
import time

import pytest
from django.core.cache import caches
from django.test import Client

from support_agent.staff.models import User

PASSWORD = "a long walk on the moor"
LOGIN_PATH = "/accounts/login/"


@pytest.fixture
def adam(db):
    return User.objects.create_user("adam", "adam@shop.example", PASSWORD, role="admin")


def sign_in(username="adam", password=PASSWORD, **headers):
    client = Client(headers=headers)
    client.login_response = client.post(LOGIN_PATH, {"login": username, "password": password})
    return client


def has_admin_access(client):
    return client.get("/admin/staff/user/").status_code == 200


def compute_totp_code(secret, steps_ahead=0):
    """Implements RFC 6238, as an authenticator app does."""
    counter = int(time.time()) // 30 + steps_ahead
    digest = hmac.digest(base64.b32decode(secret), counter.to_bytes(8), hashlib.sha1)
    return f"{(int.from_bytes(digest[digest[-1] & 15 :][:4]) & 0x7FFFFFFF) % 10**6:06}"


def enroll_totp(client):
    secret = re.search(r'value="([A-Z2-7]{32})"', client.get("/accounts/2fa/totp/activate/").text)[1]
    assert client.post("/accounts/2fa/totp/activate/", {"code": compute_totp_code(secret)}).status_code == 302
    return secret


def sign_in_with_code(code):
    client = sign_in()
    assert not has_admin_access(client)
    client.post("/accounts/2fa/authenticate/", {"code": code})
    return client


def test_sign_ins_and_failures_are_journaled_without_unknown_usernames(adam, journal):
    assert not has_admin_access(sign_in(password="wrong"))
    assert not has_admin_access(sign_in(username="my secret password"))
    client = sign_in("Adam")
    assert has_admin_access(client)
    client.post("/accounts/logout/")

    assert not has_admin_access(client)
    assert [(outcome, data["user"]) for outcome, data in journal("sign_in")] == [
        ("failed", "adam"),
        ("failed", None),
        ("succeeded", "adam"),
        ("signed_out", "adam"),
    ]


@pytest.mark.parametrize("path", ["signup/", "email/", "password/reset/", "login/code/"])
def test_sign_up_and_email_urls_are_disabled(adam, path):
    assert sign_in().post(f"/accounts/{path}", {"email": "other@example.org"}).status_code == 404


def test_five_failures_lock_the_username_for_five_minutes_from_any_address(adam, harness, settings):
    settings.TRUSTED_PROXY_COUNT = 1
    for index in range(5):
        sign_in(password="wrong", x_forwarded_for=f"192.0.2.{index}")

    locked_client = sign_in(x_forwarded_for="192.0.2.99")
    assert "Too many failed attempts" in locked_client.login_response.text
    assert not has_admin_access(locked_client)
    with harness.travel_forward(minutes=6):
        assert has_admin_access(sign_in())


def test_lockout_is_shared_and_not_evicted_by_other_cache_entries(adam):
    for _ in range(5):
        sign_in(password="wrong")
    other_cache = caches.create_connection("default")
    other_cache.set_many({f"z{index}": 1 for index in range(400)})

    assert not has_admin_access(sign_in())
    other_cache.clear()
    assert has_admin_access(sign_in())


def test_rate_limit_uses_the_address_appended_by_the_proxy(adam, settings):
    settings.TRUSTED_PROXY_COUNT = 1
    for index in range(10):
        sign_in(f"guess{index}", x_forwarded_for=f"198.51.100.{index}, 192.0.2.1")

    assert not has_admin_access(sign_in(x_forwarded_for="198.51.100.77, 192.0.2.1"))
    assert has_admin_access(sign_in(x_forwarded_for="192.0.2.2"))
    assert has_admin_access(sign_in(x_forwarded_for="unknown"))


def test_forwarded_address_is_ignored_without_a_proxy(adam):
    for index in range(10):
        sign_in(f"guess{index}", x_forwarded_for=f"192.0.2.{index}")

    assert not has_admin_access(sign_in(x_forwarded_for="192.0.2.77"))


def test_required_mfa_redirects_staff_pages_until_enrollment(adam, settings):
    settings.REQUIRE_MFA = True
    client = sign_in()
    for path in ("/admin/staff/user/", "/dashboard/import/", "/"):
        assert client.get(path).url == "/accounts/2fa/totp/activate/"

    enroll_totp(client)
    assert has_admin_access(client)
    client.post("/accounts/2fa/totp/deactivate/")
    assert not has_admin_access(client)


def test_mfa_pages_require_reauthentication_after_the_timeout(adam, harness):
    client = sign_in()
    enroll_totp(client)

    with harness.travel_forward(minutes=6):
        for path in ("recovery-codes/", "totp/deactivate/"):
            assert "/reauthenticate/" in client.get(f"/accounts/2fa/{path}").url


def test_totp_and_recovery_codes_are_single_use(adam, settings, journal):
    settings.REQUIRE_MFA = True
    client = sign_in()
    totp_code = compute_totp_code(enroll_totp(client), steps_ahead=1)
    recovery_code = client.get("/accounts/2fa/recovery-codes/download/").text.split()[0]

    for code in (totp_code, recovery_code):
        assert has_admin_access(sign_in_with_code(code))
        assert not has_admin_access(sign_in_with_code(code))
    expected_data = {"user": "adam", "factor": "second"}
    assert journal("sign_in")[-2:] == [("succeeded", expected_data), ("failed", expected_data)]


def test_password_only_session_ends_after_enrollment_in_another_session(adam, settings):
    settings.REQUIRE_MFA = True
    earlier_client = sign_in()
    enroll_totp(sign_in())

    assert earlier_client.get("/accounts/2fa/recovery-codes/").url.startswith(LOGIN_PATH)
    assert not has_admin_access(earlier_client)


def test_django_admin_login_form_is_disabled(adam):
    client = Client()
    assert client.post("/admin/login/", {"username": "adam", "password": PASSWORD}).url.startswith(LOGIN_PATH)
    assert not has_admin_access(client)


def test_password_change_ends_the_other_sessions(adam, journal):
    current_client = sign_in()
    other_client = sign_in()
    new_password = "another walk by the sea"
    form = {"oldpassword": PASSWORD, "password1": new_password, "password2": new_password}
    current_client.post("/accounts/password/change/", form)

    assert (has_admin_access(current_client), has_admin_access(other_client)) == (True, False)
    assert journal("staff") == [("password_set", {"user": "adam"})]


def test_nul_in_a_username_is_a_form_error(adam):
    assert sign_in("ad\x00am").login_response.status_code == 200
