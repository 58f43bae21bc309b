"""Names that users, external systems or stored data depend on, at their values in the released commit (baa89d7).

Each JSON file in `released_contract/` holds the project's names that the matching test observed at that commit. A later
release may add names, so a file must be a subset of what the test observes now. Never edit a file to make a test pass:
a missing name breaks existing installations.

The extension API is imported through strings, so that a refactoring tool cannot rewrite it here.
"""

import inspect
import json
import re
import subprocess
import sys
from collections import defaultdict
from dataclasses import fields
from io import StringIO
from pathlib import Path
from pkgutil import resolve_name
from unittest.mock import patch
from urllib.parse import parse_qs, urlsplit
from uuid import UUID, uuid4

import pytest
from django.apps import apps
from django.core import signing
from django.core.management import BaseCommand, call_command, get_commands, load_command_class
from django.db import OperationalError, connection
from django.test import Client
from django.urls import URLResolver, get_resolver
from prometheus_client.parser import text_string_to_metric_families

from approvals.handlers import ReviewStage
from approvals.models import Action
from approvals.steps import Step, StepStatus
from support_agent.evaluation.scenario import ScenarioFile
from support_agent.integrations.shopify.graphql.formats import build_tag, parse_tag_key
from support_agent.integrations.shopify.services.holds import HOLD_HANDLE
from support_agent.overview.services import update_aggregates
from support_agent.policy.document import Policy
from support_agent.policy.engine import RULES, Facts
from support_agent.server.startup import require_database
from support_agent.staff.receivers import SECOND_FACTOR_SESSION_KEY
from support_agent.tools.base import Preview
from support_agent.tools.registry import TOOLS
from tests.support.harness import DEFAULT_ADDRESS, ApiClient, assert_ok, build_line, build_refund_call
from tests.support.model import build_tool_use
from tests.support.processes import ROOT, ProductServer
from tests.support.subsets import find_missing

DATA_DIRECTORY = Path(__file__).with_name("released_contract")
SECRET_KEY = "the-released-contract-secret-key-0123456789-0123456789"


def assert_contains_released(name, current):
    current = json.loads(json.dumps(current, default=sorted))
    missing = find_missing(json.loads((DATA_DIRECTORY / f"{name}.json").read_text()), current, name)
    assert not missing, "\n".join(missing)


def fetch_column(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
        return [value for (value,) in cursor.fetchall()]


def get_project_apps():
    return [config for config in apps.get_app_configs() if config.name.startswith(("approvals", "support_agent"))]


def iterate_schema_paths(schema, definitions, path=""):
    """Yields the key paths and enum values that a JSON schema accepts, without the names of its Python classes."""
    if not isinstance(schema, dict):
        return
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    yield from (f"{path}={value}" for value in schema.get("enum", []))
    for key, child in schema.get("properties", {}).items():
        yield f"{path}.{key}"
        yield from iterate_schema_paths(child, definitions, f"{path}.{key}")
    for child in [*schema.get("anyOf", []), *schema.get("oneOf", [])]:
        yield from iterate_schema_paths(child, definitions, path)
    for child in [
        schema.get("items"),
        schema.get("additionalProperties"),
        *schema.get("patternProperties", {}).values(),
    ]:
        yield from iterate_schema_paths(child, definitions, f"{path}[]")


def get_schema_paths(schema):
    return set(iterate_schema_paths(schema, schema.get("$defs", {})))


def iterate_key_paths(value, path=""):
    if isinstance(value, dict):
        for key, child in value.items():
            yield f"{path}.{key}"
            yield from iterate_key_paths(child, f"{path}.{key}")
    elif isinstance(value, list):
        for child in value:
            yield from iterate_key_paths(child, f"{path}[]")


def test_find_missing_reports_removals_and_changes_but_not_additions():
    expected = {"names": ["a", {"b": 1}], "count": 1}

    assert find_missing(expected, {"names": [{"b": 1, "c": 2}, "a", "d"], "count": 1, "extra": 0}) == []
    assert find_missing(expected, {"names": ["a", {"b": 2}]}) == ["/count is missing", '/names lacks {"b": 1}']
    assert find_missing(expected, expected | {"count": 2}) == ["/count is 2, expected 1"]


# Extension API


def describe_parameters(function):
    return {
        parameter.name: {
            "kind": parameter.kind.name,
            "index": index if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else None,
            **({} if parameter.default is parameter.empty else {"optional": True}),
        }
        for index, parameter in enumerate(inspect.signature(function).parameters.values())
    }


def test_extension_callables_keep_their_modules_and_parameters():
    names = [
        *(f"support_agent.policy.engine:{name}" for name in ["Facts", "Finding", "allow", "deny", "review", "rule"]),
        "support_agent.shop.ledger:Ledger.refund_steps",
        "support_agent.tools.base:ActionTool.on_shop_done",
        "support_agent.tools.base:ActionTool.preview",
        "support_agent.tools.base:ActionTool.receipt",
        "support_agent.tools.base:Caller.order",
        "support_agent.tools.base:Preview",
        "support_agent.tools.base:ReadTool.run",
        "support_agent.tools.base:ToolError",
        "support_agent.tools.base:shop_step",
        "support_agent.tools.registry:register",
    ]

    assert_contains_released("extension_api", {name: describe_parameters(resolve_name(name)) for name in names})


@pytest.fixture
def load_extension(settings, tmp_path, monkeypatch):
    def load(source):
        module_name = f"extension_{uuid4().hex}"
        (tmp_path / f"{module_name}.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        settings.EXTENSIONS = [module_name]
        apps.get_app_config("tools").ready()

    with patch.dict(TOOLS), patch.dict(RULES):
        yield load


def test_the_released_example_extension_runs(harness, load_extension):
    load_extension((DATA_DIRECTORY / "example_extension.py.txt").read_text())
    lost_order, old_order = (
        harness.create_order(build_line("lamp", 7900, 2), status="shipped"),
        harness.create_order(days_ago=8),
    )
    chat = harness.start_chat(lost_order)

    action = chat.propose_and_confirm(build_tool_use("resend_order", order_id=lost_order["number"]))

    assert action["preview"]["rows"] == [["Lamp", "2"]]
    assert harness.approve_and_execute(action) == "succeeded"
    assert chat.get_messages("system")[-1] == f"The shop will send order {lost_order['number']} again."
    assert (
        harness.start_chat(old_order).get_tool_error(build_tool_use("resend_order", order_id=old_order["number"]))
        == "TOO_LATE_TO_RESEND"
    )


def test_an_extension_can_use_the_rest_of_the_documented_api(harness, load_extension):
    load_extension((DATA_DIRECTORY / "full_extension.py.txt").read_text())
    order = harness.create_order(build_line("lamp", 7900))
    chat = harness.start_chat(order)

    action = chat.propose_and_confirm(build_tool_use("recall_order", order_id=order["number"]))

    assert (action["state"], harness.approve_and_execute(action), harness.get_refunded_amounts(order)) == (
        "awaiting_approval",
        "succeeded",
        [500],
    )
    result = chat.call_tool(build_tool_use("read_lines", order_id=order["number"]))
    assert (result["status"], result["lines"][0]["sku"]) == ("cancelled", "lamp")
    assert (
        harness.start_chat(harness.create_order()).get_tool_error(
            build_tool_use("read_lines", order_id=order["number"])
        )
        == "ORDER_NOT_FOUND"
    )


# Documented interface


def test_commands_and_their_options():
    def describe_arguments(command, name):
        actions = command.create_parser("support-agent", name)._actions
        positionals = [action for action in actions if not action.option_strings]
        labels = {f"positional {index}": action for index, action in enumerate(positionals)}
        labels |= {option: action for action in actions for option in action.option_strings}
        return {
            label: {"nargs": action.nargs, "choices": set(action.choices or ())} for label, action in labels.items()
        }

    django_options = describe_arguments(BaseCommand(), "base")
    project_apps = {config.name for config in get_project_apps()}
    commands = {
        name: describe_arguments(load_command_class(app, name), name)
        for name, app in get_commands().items()
        if app in project_apps
    }
    for arguments in commands.values():
        for option in django_options:
            arguments.pop(option, None)

    assert_contains_released("commands", commands)


def test_the_demo_options(tmp_path):
    process = ProductServer(tmp_path, demo=True).run_command("serve", "--help")

    assert {"--fresh", "--port"} <= set(re.findall(r"--[\w-]+", process.stdout)), process.stderr


def test_verify_export_runs_as_a_module_without_settings():
    command = [sys.executable, "-m", "approvals.journal.verify_export", "--help"]

    output = subprocess.check_output(command, cwd=ROOT, env={}, text=True)

    assert {"--public-key", "--receipt"} <= set(re.findall(r"--[\w-]+", output))


def test_environment_variables_are_read(tmp_path):
    script = """
import os
read_variable, names = type(os.environ).__getitem__, set()
type(os.environ).__getitem__ = lambda environ, name: names.add(name) or read_variable(environ, name)
import django
django.setup()
print(*names)
"""
    environment = {
        "DJANGO_SETTINGS_MODULE": "support_agent.settings",
        "SUPPORT_AGENT_HOME": str(tmp_path),
        "DATABASE_URL": "postgresql://127.0.0.1/unused",  # the pool size is read only for PostgreSQL
    }

    names = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, env=environment, text=True).split()

    assert_contains_released("environment_variables", set(names))


def iterate_routes(patterns, prefix="/"):
    for pattern in patterns:
        route = prefix + re.sub(r"<(\w+):\w+>", r"<\1>", str(pattern.pattern))  # a parameter's name is internal
        yield from iterate_routes(pattern.url_patterns, route) if isinstance(pattern, URLResolver) else [route]


def test_url_patterns():
    assert_contains_released("urls", set(iterate_routes(get_resolver().url_patterns)))


def test_the_widget_script_keeps_its_url(db):
    response = Client().get("/static/widget.js")
    response.close()

    assert response.status_code == 200


def remove_descriptions(value):
    if isinstance(value, list):
        return [remove_descriptions(child) for child in value]
    if isinstance(value, dict):
        return {
            key: remove_descriptions(child)
            for key, child in value.items()
            if not (key == "description" and isinstance(child, str))
        }
    return value


def test_openapi_schema(db):
    schema = Client().get("/api/v1/schema", headers={"Accept": "application/json"}).json()

    assert_contains_released("openapi", remove_descriptions(schema))


def test_metrics_and_their_labels(harness, settings):
    settings.METRICS_TOKEN = "metrics-token"
    order = harness.create_order()
    chat = harness.start_chat(order)
    harness.approve_and_execute(chat.propose_and_confirm(build_refund_call(order, 1000)))
    chat.call_tool(build_tool_use("escalate_to_human", summary="The customer asks for a person."))

    text = Client().get("/metrics", headers={"Authorization": "Bearer metrics-token"}).text

    samples = defaultdict(set)
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            samples[f"{family.type} {sample.name}"] |= {f"{name}={value}" for name, value in sample.labels.items()}
    assert_contains_released("metrics", samples)


def test_tool_names_and_arguments():
    tools = {name: get_schema_paths(tool.Args.model_json_schema()) for name, tool in TOOLS.items()}

    assert_contains_released("tools", tools)


def build_return_call(order, sku="lamp", quantity=1):
    return build_tool_use("return_items", order_id=order["number"], items=[{"sku": sku, "quantity": quantity}])


def build_exchange_call(order, new_sku):
    return build_tool_use(
        "exchange_items", order_id=order["number"], swaps=[{"sku": "lamp", "new_sku": new_sku, "quantity": 1}]
    )


def build_address_call(order, **changes):
    return build_tool_use("change_address", order_id=order["number"], address=DEFAULT_ADDRESS | changes)


def build_cancel_call(order):
    return build_tool_use("cancel_order", order_id=order["number"], reason="other")


@pytest.mark.parametrize(
    ("code", "order_fields", "build_call"),
    [
        ("AMOUNT_EXCEEDS_REFUNDABLE", {}, lambda order: build_refund_call(order, 7901)),
        ("CURRENCY_MISMATCH", {}, lambda order: build_refund_call(order, 100, currency="EUR")),
        ("INVALID_ARGUMENTS", {}, lambda order: build_tool_use("get_order")),
        ("ITEM_NOT_IN_ORDER", {}, lambda order: build_return_call(order, sku="mug")),
        ("ITEM_UNAVAILABLE", {}, lambda order: build_exchange_call(order, "mug")),
        ("NOTHING_TO_CHANGE", {"status": "unshipped"}, build_address_call),
        ("NOT_A_DUPLICATE", {}, lambda order: build_refund_call(order, 7900, "duplicate_charge")),
        ("ORDER_NOT_FOUND", {}, lambda order: build_tool_use("get_order", order_id="X-1")),
        ("PRODUCT_NOT_FOUND", {}, lambda order: build_tool_use("get_product", product_id="mug")),
        ("QUANTITY_EXCEEDS_RETURNABLE", {}, lambda order: build_return_call(order, quantity=2)),
        ("REFUND_WINDOW_CLOSED", {"days_ago": 31}, lambda order: build_refund_call(order, 100)),
        ("UNKNOWN_TOOL", {}, lambda order: build_tool_use("no_such_tool")),
        ("WRONG_ORDER_STATE", {}, build_cancel_call),
    ],
)
def test_error_codes_of_a_single_call(harness, code, order_fields, build_call):
    order = harness.create_order(**order_fields)

    assert harness.start_chat(order).get_tool_error(build_call(order)) == code


@pytest.mark.parametrize(
    ("code", "exception"), [("INTERNAL_ERROR", RuntimeError), ("TEMPORARILY_UNAVAILABLE", OperationalError)]
)
def test_error_codes_of_a_failing_tool(harness, code, exception):
    with patch.object(TOOLS["list_orders"], "run", side_effect=exception):
        assert harness.start_chat(harness.create_order()).get_tool_error(build_tool_use("list_orders")) == code


def test_error_codes_that_depend_on_earlier_events(harness):
    order = harness.create_order()
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, 100, "other", idempotency_key="first"))
    assert chat.get_tool_error(build_refund_call(order, 200, idempotency_key="first")) == "KEY_REUSED"

    assert_ok(harness.sam.submit_decision("reject", action))
    assert chat.get_tool_error(build_refund_call(order, 100, "other")) == "ALREADY_REJECTED"

    copies = [Action.objects.get(pk=action["id"]) for _ in range(100)]
    for copy in copies:
        copy.pk = uuid4()
    Action.objects.bulk_create(copies)
    assert chat.get_tool_error(build_refund_call(order, 300)) == "TOO_MANY_REQUESTS"

    order = harness.create_order(status="unshipped")
    chat = harness.start_chat(order)
    chat.propose_and_confirm(build_address_call(order, line1="9 Elm Street"))
    assert chat.get_tool_error(build_address_call(order, line1="10 Elm Street")) == "CHANGE_IN_PROGRESS"

    order = harness.create_order()
    chat = harness.start_chat(order)
    harness.provider.dispute(order["payments"][0]["reference"])
    harness.approve_and_execute(
        chat.propose_and_confirm(build_refund_call(order, 100))
    )  # the worker reads the dispute from the provider
    assert chat.get_tool_error(build_refund_call(order, 200)) == "PAYMENT_DISPUTED"

    guest = ApiClient(assert_ok(Client().post("/chat/guests", {}, "application/json"))["token"])
    chat.token, chat.id = guest.token, assert_ok(guest.post("/conversations"))["id"]
    assert chat.get_tool_error(build_tool_use("list_orders")) == "SIGN_IN_REQUIRED"


def test_scenario_keys():
    assert_contains_released("scenario_keys", get_schema_paths(ScenarioFile.model_json_schema()))


# Tables


def test_app_labels_tables_and_columns(db):
    tables = defaultdict(dict)
    with connection.cursor() as cursor:
        for config in get_project_apps():
            for model in config.get_models(include_auto_created=True):
                columns = connection.introspection.get_table_description(cursor, model._meta.db_table)
                tables[config.label][model._meta.db_table] = {column.name for column in columns}

    assert_contains_released("tables", tables)
    assert "staff_cache" in connection.introspection.table_names()


# Stored values


def test_stored_fields_enum_values_and_rule_names():
    choices = {
        f"{model._meta.db_table}.{field.column}": {value for value, _ in field.choices}
        for config in get_project_apps()
        for model in config.get_models()
        for field in model._meta.concrete_fields
        if field.choices
    }
    stored_names = {
        "step_fields": {field.name for field in fields(Step)},
        "facts_fields": {field.name for field in fields(Facts)},
        "preview_fields": {field.name for field in fields(Preview)},
        "policy_fields": get_schema_paths(Policy.model_json_schema()),
        "step_progress": set(StepStatus),
        "verdict_stages": set(ReviewStage),
        "column_choices": choices,
        "rules": set(RULES),
    }

    assert_contains_released("stored_names", stored_names)


def run_every_tool(harness):
    variants = [
        {"sku": sku, "options": {}, "unit_cents": cents, "currency": "USD", "available": True}
        for sku, cents in [("lamp", 7900), ("small-lamp", 5900)]
    ]
    assert_ok(harness.shop.post("/products", [{"id": "lamps", "name": "Lamp", "variants": variants}]))
    harness.set_policy(return_address="1 Depot Way")
    manual_payments = [{"provider": "manual", "reference": "transfer-1", "amount_cents": 7900}]
    for order_fields, build_call in [
        ({"times_charged": 2}, lambda order: build_refund_call(order, 7900, "duplicate_charge")),
        ({"payments": manual_payments}, lambda order: build_refund_call(order, 100)),
        ({}, lambda order: build_refund_call(order, 100, tool="issue_store_credit")),
        ({"status": "unshipped"}, build_cancel_call),
        ({"status": "unshipped"}, lambda order: build_address_call(order, line1="9 Elm Street")),
        ({}, lambda order: build_exchange_call(order, "small-lamp")),
        ({"status": "unshipped"}, lambda order: build_exchange_call(order, "small-lamp")),
        ({}, build_return_call),
    ]:
        order = harness.create_order(**order_fields)
        action = harness.start_chat(order).propose_and_confirm(build_call(order))
        harness.approve_and_execute(action)
    assert_ok(harness.shop.post(f"/returns/{action['id']}/receive"))

    order = harness.create_order()
    chat = harness.start_chat(order)
    harness.provider.fault(order["payments"][0]["reference"], "decline", "lost_answer")
    for cents in (100, 200):
        harness.approve_and_execute(chat.propose_and_confirm(build_refund_call(order, cents)))
    assert_ok(harness.sam.submit_decision("reject", chat.propose_and_confirm(build_refund_call(order, 300, "other"))))
    assert_ok(chat.submit_decision("withdraw", chat.propose_action(build_refund_call(order, 400))))
    chat.call_tool(build_refund_call(order, 300, "other"))
    chat.call_tool(build_tool_use("escalate_to_human", summary="The customer asks for a person."))
    update_aggregates()


def test_stored_json_keys_and_journal_entries(harness):
    run_every_tool(harness)

    columns = {}
    for table, names in {
        "approvals_action": ["arguments", "preview", "plan", "verdict"],
        "shop_order": ["lines", "shipping_address"],
        "shop_return": ["parts"],
    }.items():
        for name in names:
            documents = map(json.loads, fetch_column(f"SELECT CAST({name} AS TEXT) FROM {table}"))
            columns[f"{table}.{name}"] = {path for document in documents for path in iterate_key_paths(document)}
    entries = defaultdict(lambda: defaultdict(set))
    for entry in assert_ok(harness.auditor.get("/journal?limit=500"))["results"]:
        entries[entry["kind"]]["outcomes"].add(entry["outcome"])
        entries[entry["kind"]]["actors"].add(entry["actor"])
        entries[entry["kind"]]["keys"].update(entry["data"])
    counter_keys = fetch_column("SELECT key FROM approvals_counter")
    daily_totals = map(json.loads, fetch_column("SELECT CAST(totals AS TEXT) FROM overview_day"))
    stored_values = {
        "overview_measures": {re.sub(r"\d+", "N", measure) for totals in daily_totals for measure in totals},
        "columns": columns,
        "journal": entries,
        "step_kinds": {step["kind"] for plan in Action.objects.values_list("plan", flat=True) for step in plan},
        "follow_up_kinds": set(fetch_column("SELECT kind FROM approvals_followup")),
        "counter_keys": {re.sub(r"\d+", "N", key) for key in counter_keys},
    }

    assert_contains_released("stored_values", stored_values)


def test_session_cookies_and_keys(harness):
    user = harness.sam.user
    user.set_password("a password for the contract")
    user.save()
    client = Client()

    client.post("/accounts/login/", {"login": user.username, "password": "a password for the contract"})

    assert {"sessionid", "csrftoken"} <= set(client.cookies)
    # Django ends a session whose stored backend path is not in AUTHENTICATION_BACKENDS.
    assert client.session["_auth_user_backend"] == "allauth.account.auth_backends.AuthenticationBackend"
    assert "signed_in_at" in client.session
    assert SECOND_FACTOR_SESSION_KEY == "second_factor_shown"


# Salts. The recorded digests are derived from SECRET_KEY.


@pytest.fixture
def fixed_keys(settings):
    settings.SECRET_KEY = settings.SEAL_KEY = SECRET_KEY


def test_keys_and_digests_derived_from_the_secret_key(harness, settings, fixed_keys):
    output = StringIO()
    call_command("verify_log", stdout=output)
    require_database()
    assert_ok(Client(REMOTE_ADDR="127.0.0.1").post("/chat/guests", {}, "application/json"))
    harness.create_order(email="ada@example.org")
    settings.SHOPIFY_SHOP = "example.myshopify.com"
    call_command("erase_customer", "ada@example.org", "--yes", stdout=StringIO())

    digests = {
        "approvals.journal.seals": re.findall(r"Public key: (\w+)", output.getvalue()),
        "support_agent.key_mark": fetch_column("SELECT fingerprint FROM staff_keymark"),
        "support_agent.chat": fetch_column("SELECT key FROM approvals_counter WHERE key LIKE 'guests:%'"),
        "support_agent.shopify.erased": fetch_column("SELECT digest FROM shopify_erasedaddress"),
    }

    assert_contains_released("digests", digests)


def get_query_parameter(url, name):
    return parse_qs(urlsplit(url).query)[name][0]


def test_salts_of_signed_values(harness, create_staff_client):
    chat = harness.start_chat(harness.create_order())
    chat.run_turn("Hello")
    browser = create_staff_client(harness.sam)
    live_url = re.search(r'data-live="([^"]+)"', browser.get("/dashboard/").text)[1]
    journal_cursor = get_query_parameter(assert_ok(harness.auditor.get("/journal?limit=1"))["next"], "cursor")
    position = ["2027-01-04T12:00:00+00:00", 0, str(UUID(int=1))]
    inbox_cursor = signing.Signer(salt="inbox:tab=done&tool=&state=").sign_object(position)

    assert [signing.loads(chat.token, salt="support_agent.customer")] == fetch_column("SELECT id FROM shop_customer")
    assert signing.loads(get_query_parameter(live_url, "ticket"), salt="support_agent.live") == "staff"
    assert signing.Signer(salt="support_agent.web.audit.filters").unsign_object(journal_cursor)
    assert browser.get("/dashboard/", {"tab": "done", "after": inbox_cursor}).status_code == 200


# Provider tags


def test_stripe_tag_and_shop_endpoint_payload(harness):
    order = harness.create_order(status="unshipped")
    action = harness.start_chat(order).propose_and_confirm(build_cancel_call(order))

    assert harness.approve_and_execute(action) == "succeeded"

    [refund] = harness.provider.refunds(order["payments"][0]["reference"])
    assert refund["metadata"]["support_agent_step"] == f"{action['id']}:1"
    assert {"id", "tool", "order_id", "arguments", "amount_cents", "currency"} <= set(
        harness.endpoint.applied_changes[action["id"]]
    )


def test_shopify_note_and_hold_handle():
    key = f"{uuid4()}:0"

    assert build_tag("refund", key) == f"support-agent refund {key}"
    assert parse_tag_key(f"support-agent refund {key}", "refund") == key
    assert HOLD_HANDLE == "support-agent"
