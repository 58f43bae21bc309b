import re
import runpy
import shlex
import sys
from contextlib import ExitStack, closing

import psycopg
import pytest
import requests
import yaml
from django.core.exceptions import ImproperlyConfigured

from support_agent.server.startup import require_database, require_settings
from tests.support.model import ScriptedModel
from tests.support.processes import ROOT, Process, ProductServer, find_free_port, wait_until

API_KEY_ENV = {"ANTHROPIC_API_KEY": "sk-ant-tests"}
TLS_PROXY_ENV = API_KEY_ENV | {"SUPPORT_AGENT_URL": "https://support.example.com"}
# The variable that the error must name, its value, and other environment variables.
INVALID_SETTINGS = [
    ("ANTHROPIC_API_KEY", " ", {}),
    ("ANTHROPIC_BASE_URL", "http://models.example.com", {}),
    ("SUPPORT_AGENT_MODEL", "offline-demo", {}),
    ("SUPPORT_AGENT_MODEL_PRICES", "3", {}),
    ("SUPPORT_AGENT_DAILY_MODEL_USD", "$50", {}),
    ("SUPPORT_AGENT_LEASE_SECONDS", "nan", {}),
    ("SUPPORT_AGENT_TURN_THREADS", "1.5", {}),
    ("SUPPORT_AGENT_PROXIES", "-1", {}),
    ("SUPPORT_AGENT_REQUIRE_MFA", "required", {}),
    ("SUPPORT_AGENT_URL", "support.example.com", {}),
    ("SUPPORT_AGENT_URL", "https://example.com/support", {}),
    ("SUPPORT_AGENT_WIDGET_ORIGINS", "https://*.example.com", {}),
    ("SUPPORT_AGENT_SECRET_KEY", "hunter2", {}),
    ("SUPPORT_AGENT_SEAL_KEY", "hunter2", {}),
    ("SUPPORT_AGENT_HOME", __file__, {}),
    ("STRIPE_API_KEY", "pk_live_hunter2", {}),
    ("STRIPE_API_KEY", "", {"STRIPE_WEBHOOK_SECRET": "whsec_hunter2"}),
    ("STRIPE_WEBHOOK_SECRET", "we_hunter2", {"STRIPE_API_KEY": "sk_test_1"}),
    ("SHOP_ENDPOINT_SECRET", "hunter2", {"SHOP_ENDPOINT_URL": "https://shop.example.com/changes"}),
    ("DATABASE_URL", "mysql://agent:hunter2@db/agent", {}),
    ("DATABASE_URL", "postgresql://agent:hunter2/x@db/agent", {}),
    ("REDIS_URL", "redis:6379", {}),
    ("EMAIL_URL", "smtp.example.com", {}),
    ("DEFAULT_FROM_EMAIL", "", TLS_PROXY_ENV | {"EMAIL_URL": "smtp+tls://smtp.example.com"}),
    ("SLACK_WEBHOOK_URL", "hooks.example.com/hunter2", {}),
]


@pytest.fixture
def settings_validator(monkeypatch, settings):
    """Reloads and validates the settings in this process, because starting a subprocess takes seconds."""

    def validate_environment(env):
        for name, value in (API_KEY_ENV | env).items():
            monkeypatch.setenv(name, value)
        for module in ("support_agent.settings", "support_agent.security_settings"):
            monkeypatch.delitem(sys.modules, module)
        loaded_settings = runpy.run_module("support_agent.settings")
        check_files = [*ROOT.glob("support_agent/**/checks.py"), ROOT / "support_agent/server/startup.py"]
        for name in set(re.findall(r"settings\.([A-Z_]+)", "".join(path.read_text() for path in check_files))):
            setattr(settings, name, loaded_settings[name])
        require_settings()

    return validate_environment


@pytest.mark.parametrize(("name", "value", "other_env"), INVALID_SETTINGS)
def test_invalid_setting_error_names_the_variable_but_not_its_value(settings_validator, name, value, other_env):
    with pytest.raises(ImproperlyConfigured, match=f"^{name} ") as raised:
        settings_validator(other_env | {name: value})
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("command", ["serve", "web", "worker turns", "beat"])
def test_every_process_exits_with_all_errors_and_no_traceback(tmp_path, command):
    result = ProductServer(tmp_path, STRIPE_API_KEY="pk_test_1").run_command(*command.split())

    reported_names = re.findall(r"^(?:Cannot start: )?(\w+)", result.stderr, re.MULTILINE)
    assert result.returncode == 1
    assert reported_names == ["ANTHROPIC_API_KEY", "STRIPE_API_KEY", *([] if command == "serve" else ["REDIS_URL"])]


def test_unreachable_or_unmigrated_database_fails_startup(tmp_path):
    env = API_KEY_ENV | {"REDIS_URL": f"redis://127.0.0.1:{find_free_port()}"}
    unreachable_result = ProductServer(tmp_path, DATABASE_URL=f"sqlite:///{tmp_path}/missing/db", **env).run_command(
        "web"
    )
    unmigrated_result = ProductServer(tmp_path, DATABASE_URL=f"sqlite:///{tmp_path}/db", **env).run_command("web")

    assert unreachable_result.stderr.startswith("Cannot start: DATABASE_URL leads to no database")
    assert "Run `support-agent migrate` first" in unmigrated_result.stderr


def test_mismatched_generated_secret_key_fails_startup(db, settings):
    require_database()
    settings.SECRET_KEY = "another" * 10

    with pytest.raises(ImproperlyConfigured, match="SUPPORT_AGENT_SECRET_KEY is not set"):
        require_database()


def test_serve_logs_no_warning_at_startup(tmp_path):
    with ProductServer(tmp_path, **API_KEY_ENV) as product:
        assert requests.get(f"{product.url}/healthz/web", timeout=30).status_code == 200

    assert product.log.read_text() == f"support-agent is running at {product.url}/ (Ctrl+C stops it)\n"


def test_defaults_are_secure_behind_a_tls_proxy(tmp_path):
    with ProductServer(tmp_path, **TLS_PROXY_ENV) as product:
        check_result = product.run_command("check", "--deploy", "--fail-level=DEBUG")

        def get_login_page(**headers):
            headers = {"Host": "support.example.com"} | headers
            return requests.get(f"{product.url}/accounts/login/", headers=headers, allow_redirects=False, timeout=30)

        assert check_result.stdout == "System check identified no issues (1 silenced).\n", check_result.stderr
        assert get_login_page().headers["Location"] == "https://support.example.com/accounts/login/"
        proxy_headers = {"X-Forwarded-Proto": "https"}
        assert get_login_page(Host="other.example.com", **proxy_headers).status_code == 400
        response = get_login_page(**proxy_headers)
        assert [cookie.secure for cookie in response.cookies] == [True]
        assert response.headers["Strict-Transport-Security"].startswith("max-age=31536000")


@pytest.mark.postgresql
def test_compose_commands_process_a_customer_message(tmp_path, service_env):
    compose_services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    commands = {name: service["command"] for name, service in compose_services.items() if "build" in service}
    example_lines = shlex.split((ROOT / "deploy/env.example").read_text(), comments=True)
    example_env = dict(line.split("=") for line in example_lines)
    with ExitStack() as stack:
        model = stack.enter_context(closing(ScriptedModel()))
        overrides = {"ANTHROPIC_BASE_URL": model.url, "SUPPORT_AGENT_URL": "", "SUPPORT_AGENT_LEASE_SECONDS": "4"}
        product = ProductServer(tmp_path, **example_env | API_KEY_ENV | service_env | overrides)
        assert product.run_command(*commands.pop("migrate")).returncode == 0
        commands["web"] += ["--host=127.0.0.1", f"--port={product.port}"]
        for name in sorted(commands):
            command = [sys.executable, "manage.py", *commands[name]]
            port = product.port if name == "web" else None
            stack.enter_context(Process(command, tmp_path / f"{name}.log", env=product.env, port=port))

        shop_token = product.create_token("shop")
        token = product.call_api(shop_token, "/customer-tokens", {"email": "ada@example.org"}).json()["token"]
        conversation_path = f"/conversations/{product.call_api(token, '/conversations', {}).json()['id']}"
        product.call_api(token, f"{conversation_path}/messages", {"text": "Hello", "client_id": "1"})

        wait_until(lambda: not product.call_api(token, conversation_path).json()["busy"])
        assert "Can I help" in product.call_api(token, conversation_path).text

        with psycopg.connect(service_env["DATABASE_URL"], autocommit=True) as database:
            # This enqueues no task, so the job runs only if beat triggers the sweep on the actions worker.
            database.execute("UPDATE agent_conversation SET due_at = now()")
            wait_until(lambda: database.execute("SELECT due_at IS NULL FROM agent_conversation").fetchone()[0])


def test_every_variable_is_documented():
    source = "".join(
        path.read_text() for package in ("approvals", "support_agent") for path in (ROOT / package).rglob("*.py")
    )
    used_names = set(re.findall(r'\b(?:env|environment|environ)\.(?!setdefault)\w+\(\s*"([A-Z_]+)"', source))
    settings_doc = (ROOT / "docs/settings.md").read_text()
    documented_names = set(re.findall(r"^\| `([A-Z_]+)` \|", settings_doc, re.MULTILINE))
    shopify_names = {name for name in used_names if name.startswith("SHOPIFY_")}

    assert documented_names == used_names - shopify_names
    assert [name for name in shopify_names if name not in (ROOT / "docs/shopify.md").read_text()] == []
