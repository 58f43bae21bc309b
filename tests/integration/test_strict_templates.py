"""The check for undefined template variables, in the test process and in the product's subprocesses."""

import time

import pytest
from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.template import Context, Origin, Template, engines
from django.template.loader import render_to_string

from tests.support.harness import assert_ok, build_line
from tests.support.model import build_tool_use
from tests.support.processes import ProductServer
from tests.support.strict_templates import ROOT, consume_failures


class Order:
    number = "A-1"

    @property
    def total(self):
        return self.renamed


def render_template(source, directory=ROOT / "templates"):
    template = Template(source, Origin(str(directory / "example.html")), engine=engines["django"].engine)
    return template.render(Context({"order": Order(), "terms": {"sku": "mug"}, "parent": None, "notes": []}))


@pytest.mark.parametrize(
    "source",
    [
        "{{ renamed }}",
        "{{ order.renamed }}",
        "{{ terms.renamed }}",
        "{{ order.renamed|default:'none' }}",
        "{% if order.renamed %}{% endif %}",
        "{% if order.number and order.renamed == 1 %}{% endif %}",
        "{% if not order.total %}{% endif %}",
        "{% if parent|default:order.renamed %}{% endif %}",
        "{% for line in order.renamed %}{% endfor %}",
        "{% with line=order.renamed %}{% endwith %}",
        "{% firstof order.renamed 'none' %}",
    ],
)
def test_an_undefined_variable_is_recorded(source, undefined_variables_log):
    render_template(source)

    [failure] = consume_failures(undefined_variables_log)
    assert failure.startswith("templates/example.html: ")
    assert "'renamed'" in failure


def test_optional_values_render_as_empty_and_are_not_recorded(undefined_variables_log):
    source = '{{ parent.number }}{{ notes.0 }}{{ terms|get_item:"part"|get_item:"sku" }}{{ terms|get_item:"sku" }}'

    assert render_template(source) == "mug"
    assert consume_failures(undefined_variables_log) == []


def test_a_third_party_template_is_not_checked(tmp_path, undefined_variables_log):
    render_template("{{ renamed }}", tmp_path)

    assert consume_failures(undefined_variables_log) == []


def test_the_server_error_page_needs_no_context(undefined_variables_log):
    assert "Something went wrong" in render_to_string("500.html")
    assert consume_failures(undefined_variables_log) == []


@pytest.mark.parametrize("demo", [False, True])
def test_a_product_subprocess_records_undefined_variables(tmp_path, demo, undefined_variables_log):
    code = "from django.template.loader import render_to_string; render_to_string('chat/code_email.txt')"

    process = ProductServer(tmp_path, demo=demo).run_command("shell", "--command", code)

    assert process.returncode == 0, process.stderr
    assert "templates/chat/code_email.txt: code: Context has no 'code'" in consume_failures(undefined_variables_log)


# The check covers only what a test renders. No other test renders these branches.


def test_the_account_pages_with_a_second_factor(harness, create_staff_client):
    browser = create_staff_client(harness.sam)
    TOTP.activate(harness.sam.user, generate_totp_secret())
    assert "You have 0 recovery codes left" in browser.get("/accounts/2fa/").text

    RecoveryCodes.activate(harness.sam.user)
    session = browser.session
    session["signed_in_at"] = time.time()  # a recent sign-in needs no reauthentication
    session.save()

    assert "You have 10 recovery codes left" in browser.get("/accounts/2fa/").text
    assert "10 of 10 are left" in browser.get("/accounts/2fa/recovery-codes/").text


@pytest.mark.parametrize("status", ["unshipped", "delivered"])
def test_the_task_for_a_manual_exchange(harness, settings, create_staff_client, status):
    settings.SHOP_ENDPOINT_URL = ""
    variants = [
        {"sku": sku, "options": {}, "unit_cents": cents, "currency": "USD", "available": True}
        for sku, cents in [("tee-m", 2000), ("tee-xl", 2600)]
    ]
    assert_ok(harness.shop.post("/products", [{"id": "tee", "name": "T-shirt", "variants": variants}]))
    order = harness.create_order(build_line("tee-m", 2000), status=status)
    swaps = [{"sku": "tee-m", "new_sku": "tee-xl", "quantity": 1}]
    action = harness.start_chat(order).propose_and_confirm(
        build_tool_use("exchange_items", order_id=order["number"], swaps=swaps)
    )
    assert harness.approve_and_execute(action) == "pending"

    page = create_staff_client(harness.sam).get(f"/dashboard/requests/{action['id']}/").text

    assert '<code class="copy">tee-xl</code>' in page
    assert "The difference: $6.00" in page
