import re

import pytest
from allauth.mfa.models import Authenticator
from django.contrib.admin.utils import quote
from django.core.management import CommandError, call_command

from support_agent.staff.models import ApiToken, User
from tests.support.harness import ApiClient, assert_ok, build_line, build_refund_call

NEW_PASSWORD = dict.fromkeys(["password1", "password2"], "a long walk on the moor") | {"usable_password": "true"}


@pytest.fixture
def admin_browser(harness, create_staff_client):
    return create_staff_client(harness.admin)


def edit_user(admin_browser, caller, **changes):
    form = {"role": caller.user.role, "email": caller.user.email, "is_active": "on"} | changes
    return admin_browser.post(f"/admin/staff/user/{caller.user.pk}/change/", form)


def test_filter_with_a_nul_is_rejected(admin_browser):
    assert admin_browser.get("/admin/staff/user/?role__exact=%00").status_code == 400


def test_user_created_by_an_admin_can_sign_in(admin_browser, client, journal):
    admin_browser.post("/admin/staff/user/add/", {"username": "ivy", "role": "auditor", **NEW_PASSWORD})

    assert client.post("/accounts/login/", {"login": "ivy", "password": NEW_PASSWORD["password1"]}).status_code == 302
    assert journal("staff")[-1] == ("added", {"user": "ivy", "role": "auditor"})


def test_usernames_are_unique_case_insensitively(harness, admin_browser):
    assert admin_browser.post("/admin/staff/user/add/", {"username": "ADAM", **NEW_PASSWORD}).status_code == 200
    with pytest.raises(CommandError, match="The name Adam is taken"):
        call_command("add_user", "Adam", role="shop", token=True)
    assert User.objects.count() == 1


@pytest.mark.parametrize("change", [{"role": "auditor"}, {"role": ""}, {"is_active": ""}, {"email": "ADA@example.org"}])
def test_pending_approval_is_invalidated_when_its_voter_becomes_ineligible(harness, admin_browser, journal, change):
    order = harness.create_order(build_line("desk", 45000), email="ada@example.org")
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 45000))
    assert assert_ok(harness.sam.submit_decision("approve", action))["state"] == "approved"

    edit_user(admin_browser, harness.sam, **change)

    assert harness.get_state(action) == "awaiting_approval"
    assert harness.sam.submit_decision("approve", action).status_code in (401, 403)
    assert [data["changed"] for outcome, data in journal("staff") if outcome == "changed"] == [list(change)]
    harness.run_due_jobs()
    assert harness.get_refunded_amounts(order) == []


def test_role_change_applies_to_an_existing_session(harness, admin_browser, create_staff_client):
    other_admin = harness.create_user("ann", "admin")
    other_browser = create_staff_client(other_admin)
    assert other_browser.get("/admin/staff/user/").status_code == 200

    edit_user(admin_browser, other_admin, role="supervisor")

    assert other_browser.get("/admin/staff/user/", follow=True).status_code == 403


def test_admin_cannot_edit_their_own_account(harness, admin_browser):
    assert edit_user(admin_browser, harness.admin, email="other@example.org").status_code == 403
    assert admin_browser.post(f"/admin/staff/user/{harness.admin.user.pk}/password/", NEW_PASSWORD).status_code == 403


def test_admin_can_reset_a_password_and_remove_a_second_factor(harness, admin_browser, journal):
    sam = harness.sam.user
    Authenticator.objects.create(user=sam, type="totp", data={})
    admin_browser.post(f"/admin/staff/user/{sam.pk}/password/", NEW_PASSWORD | {"password2": "a mismatch"})
    admin_browser.post(f"/admin/staff/user/{sam.pk}/password/", NEW_PASSWORD)
    admin_browser.post("/admin/staff/user/", {"action": "remove_second_factor", "_selected_action": sam.pk})

    assert User.objects.get(pk=sam.pk).check_password(NEW_PASSWORD["password1"])
    assert not Authenticator.objects.exists()
    outcomes = [outcome for outcome, _ in journal("staff")]
    assert outcomes[-3:] == ["token_issued", "password_set", "second_factor_removed"]


def test_token_is_shown_once_and_rejected_after_revocation(harness, admin_browser, journal):
    response = admin_browser.post("/admin/staff/apitoken/add/", {"user": harness.shop.user.pk})
    secret = re.search(r'id="token">(.*?)<', response.text)[1]
    token = ApiToken.objects.latest("pk")
    assert "no-store" in response["Cache-Control"]
    stored_data = str([ApiToken.objects.values(), journal("staff")])
    assert secret not in admin_browser.get("/admin/staff/apitoken/").text + stored_data
    assert ApiClient(secret).post("/orders", []).status_code == 200

    admin_browser.post("/admin/staff/apitoken/", {"action": "revoke_tokens", "_selected_action": token.pk})

    assert ApiClient(secret).post("/orders", []).status_code == 401
    assert journal("staff")[-1] == ("token_revoked", {"user": "storefront", "token": token.pk})


def test_orders_are_searchable_and_read_only(harness, admin_browser):
    order = harness.create_order(build_line("<b>lamp</b>", 7900), number="#A/1")
    order_url = f"/admin/shop/order/{quote('#A/1')}"

    for query in ("a 1", order["customer"]["email"].upper()):
        assert order_url in admin_browser.get("/admin/shop/order/", {"q": query}).text
    assert "(&lt;b&gt;lamp&lt;/b&gt;): $79.00" in admin_browser.get(f"{order_url}/change/").text
    for url in (f"{order_url}/change/", f"{order_url}/delete/", "/admin/shop/order/add/"):
        assert admin_browser.post(url, {"status": "cancelled", "post": "yes"}).status_code == 403


@pytest.mark.parametrize("model_path", ["approvals/action", "shop/payment", "journal/entry", "mfa/authenticator"])
def test_internal_models_are_not_registered(admin_browser, model_path):
    assert admin_browser.get(f"/admin/{model_path}/").status_code == 404
