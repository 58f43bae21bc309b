import pytest
from django.test import Client

from approvals.journal.models import Entry
from support_agent.policy.document import Policy
from support_agent.policy.models import Article
from support_agent.policy.selectors import get_current_policy
from support_agent.policy_editor.labels import SETTING_LABELS
from support_agent.policy_editor.tasks import recheck_outdated_actions
from tests.support.harness import build_refund_call

POLICY_URL = "/dashboard/policy/"


def create_signed_in_client(caller):
    client = Client()
    client.force_login(caller.user)
    return client


@pytest.fixture
def admin(harness):
    return create_signed_in_client(harness.admin)


def extract_form_data(response):
    """Returns the POST data that a browser would submit for the unchanged editor."""
    limits = response.context["limits_formset"]
    fields = [field for form in (response.context["settings_form"], limits.management_form, *limits) for field in form]
    values = {field.html_name: field.value() for field in fields if field.value() is not None}
    return {"base": response.context["base_number"]} | values


def build_limits_row(code, customer, shop="5000", two_supervisors_above="9000"):
    row = {
        "currency": code,
        "customer_cents": customer,
        "shop_daily_cents": shop,
        "two_supervisors_above_cents": two_supervisors_above,
    }
    return {"limits-TOTAL_FORMS": 2} | {f"limits-1-{name}": value for name, value in row.items()}


def submit_editor(admin, fields):
    return admin.post(POLICY_URL, extract_form_data(admin.get(POLICY_URL)) | fields)


def submit_review(admin, button, response):
    data = {"draft": response.context["draft_json"], "base": response.context["base_number"], button: ""}
    return admin.post(f"{POLICY_URL}review/", data)


def test_every_field_is_editable_and_takes_effect_only_when_published(admin):
    fields = {"customer_period_days": 60, "window_days": 45, "confirm_within_minutes": 15, "decide_within_hours": 24}
    fields |= {"return_within_days": 21, "shop_name": "Lamps <b>", "time_zone": "Asia/Tokyo"}
    fields |= {"return_address": "1 Dock Road\r\nLeeds"}
    nested_fields = {"limits", "opening_hours"}
    assert {*fields, *nested_fields} == {*SETTING_LABELS, *nested_fields} == set(Policy.model_fields)
    hours = {"opens_5": "10:00", "closes_5": "14:30"}
    limit_fields = {"limits-0-customer_cents": "19.99"} | build_limits_row("jpy", "3000")

    response = submit_editor(admin, fields | hours | limit_fields)
    assert get_current_policy().number == 1
    submit_review(admin, "publish", response)

    policy = get_current_policy().policy
    assert {name: getattr(policy, name) for name in fields} == fields | {"return_address": "1 Dock Road\nLeeds"}
    assert {code: limits.customer_cents for code, limits in policy.limits.items()} == {"USD": 1999, "JPY": 3000}
    assert policy.model_dump(mode="json")["opening_hours"] == {"5": {"opens": "10:00:00", "closes": "14:30:00"}}
    assert Entry.objects.get(kind="policy").actor == "staff:adam"
    history = admin.get(f"{POLICY_URL}versions/").text
    assert all(text in history for text in ("By adam", "$100.00", "$19.99", "¥3,000", "10:00–14:30", "Lamps &lt;b&gt;"))
    assert submit_editor(admin, {}).context["changes"] == []


@pytest.mark.parametrize(
    ("fields", "expected_error"),
    [
        (build_limits_row("JPY", "10.5"), "which has 0 decimals"),
        (build_limits_row("EUR", "1,000"), "Enter a number"),
        (build_limits_row("EUR", "-1"), "greater than or equal to 0"),
        (build_limits_row("EUR", "NaN"), "Enter a number"),
        (build_limits_row("EUR", "1e15"), "It must be at most"),
        (build_limits_row("XYZ", "1"), "a currency code"),
        (build_limits_row("usd", "1"), "listed twice"),
        ({"window_days": 0}, "It must be greater than or equal to 1"),
        ({"shop_name": "x" * 256}, "at most 255"),
        ({"time_zone": "Mars/Olympus"}, "Select a valid choice"),
        ({"opens_0": "17:00", "closes_0": "09:00"}, "must open before it closes"),
        ({"opens_0": "09:00"}, "Give both times"),
    ],
)
def test_an_invalid_value_returns_an_error_and_keeps_the_input(admin, fields, expected_error):
    response = submit_editor(admin, fields | {"return_address": "1 Dock Road"})

    assert (response.status_code, expected_error in response.text, "1 Dock Road" in response.text) == (400, True, True)


def test_a_currency_can_be_removed_and_an_earlier_version_restored(admin):
    submit_review(admin, "publish", submit_editor(admin, {"limits-0-DELETE": "on"}))
    assert get_current_policy().policy.limits == {}

    submit_review(admin, "publish", admin.post(POLICY_URL, extract_form_data(admin.get(POLICY_URL, {"from": 1}))))

    assert get_current_policy() == (3, Policy())


def test_going_back_from_the_review_keeps_the_draft(admin):
    editor = submit_review(admin, "edit", submit_editor(admin, build_limits_row("KWD", "1.250")))

    assert str(extract_form_data(editor)["limits-1-customer_cents"]) == "1.250"


def test_a_draft_with_an_outdated_base_is_rebased_onto_the_concurrent_change(harness, admin):
    first_review = submit_editor(admin, {"limits-0-customer_cents": "250"})
    submit_review(admin, "publish", submit_editor(admin, {"limits-0-shop_daily_cents": "500", "window_days": 14}))

    conflict = submit_review(admin, "publish", first_review)
    assert (conflict.status_code, get_current_policy().number) == (409, 2)
    assert "adam published version 2" in conflict.text
    submit_review(admin, "publish", conflict)

    policy = get_current_policy().policy
    usd = policy.limits["USD"]
    assert (usd.customer_cents, usd.shop_daily_cents, policy.window_days) == (250_00, 500_00, 14)


@pytest.mark.parametrize(("draft", "base", "status"), [("{", 1, 400), ("{}", "x", 400), ("{}", 99, 404)])
def test_an_invalid_draft_or_base_version_publishes_nothing(admin, draft, base, status):
    assert admin.post(f"{POLICY_URL}review/", {"draft": draft, "base": base, "publish": ""}).status_code == status
    assert get_current_policy().number == 1


def test_unsent_actions_are_rechecked_once_by_the_task_and_not_by_the_view(harness, admin):
    order = harness.create_order()
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 7900))

    submit_review(admin, "publish", submit_editor(admin, {"limits-0-customer_cents": "50"}))
    assert harness.get_state(action) == "approved"
    recheck_outdated_actions()
    entry_count = Entry.objects.count()
    recheck_outdated_actions()

    assert (harness.get_state(action), Entry.objects.count()) == ("awaiting_approval", entry_count)


def test_every_page_requires_the_admin_role(harness):
    paths = [
        POLICY_URL + suffix for suffix in ("", "review/", "versions/", "articles/", "articles/new/", "articles/1/")
    ]
    for caller in (harness.sam, harness.auditor):
        client = create_signed_in_client(caller)
        assert {send_request(path).status_code for path in paths for send_request in (client.get, client.post)} == {403}
    assert {Client().get(path).status_code for path in paths} == {302}


def post_article(admin, path_segment, revision=0, title="Warranty", body="Two years.", **extra_fields):
    data = {"title": title, "body": body, "revision": revision, **extra_fields}
    return admin.post(f"{POLICY_URL}articles/{path_segment}/", data)


def test_an_article_is_created_changed_and_deleted_and_the_journal_keeps_each_text(admin):
    post_article(admin, "new")
    pk = Article.objects.get().pk
    post_article(admin, pk, 1)
    post_article(admin, pk, 1, body="Five <years>.")
    assert "Five &lt;years&gt;.</blockquote>" in admin.get(f"{POLICY_URL}articles/", {"question": "guarantee"}).text
    post_article(admin, pk, 2, delete="")

    entries = Entry.objects.filter(kind="article")
    assert sorted((entry.outcome, entry.details["revision"], entry.details["body"]) for entry in entries) == [
        ("changed", 2, "Five <years>."),
        ("created", 1, "Two years."),
        ("deleted", 2, "Five <years>."),
    ]
    assert not Article.objects.exists()


def test_saving_or_deleting_an_outdated_article_revision_is_a_conflict(admin):
    post_article(admin, "new")
    pk = Article.objects.get().pk
    post_article(admin, pk, 1, body="Theirs.")

    conflict = post_article(admin, pk, 1, body="Mine.")

    assert (conflict.status_code, "Theirs." in conflict.text, "Mine." in conflict.text) == (409, True, True)
    assert post_article(admin, pk, 1, delete="").status_code == 409
    assert Article.objects.get().body == "Theirs."
    post_article(admin, pk, conflict.context["form"]["revision"].value(), body="Mine.")
    assert Article.objects.get().body == "Mine."


def test_input_is_kept_for_a_duplicate_title_or_a_deleted_article(admin):
    post_article(admin, "new")

    duplicate, deleted = post_article(admin, "new", body="Mine."), post_article(admin, 10**6, 1, body="Mine.")

    assert ("Another article has this title" in duplicate.text, "Mine." in duplicate.text) == (True, True)
    assert ("has deleted this article" in deleted.text, "Mine." in deleted.text) == (True, True)
