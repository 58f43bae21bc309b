import os
import shutil
from contextlib import closing
from functools import partialmethod
from unittest.mock import patch

import pytest
from django.conf import settings as django_settings
from django.db import connection
from django.test import Client
from hypothesis import settings as hypothesis_settings

from payments_sim import Control, Simulator
from tests.support.database import empty_database
from tests.support.harness import Harness
from tests.support.model import ScriptedModel
from tests.support.processes import ProductServer, Redis, temporary_database
from tests.support.shop_endpoint import FakeShopEndpoint
from tests.support.strict_templates import build_subprocess_environment, consume_failures, install_lookup_check

pytest_plugins = ["tests.support.demo", "tests.support.refunds"]

POSTGRESQL_URL = os.environ.get("TEST_DATABASE_URL")
ALLOWED_SKIP_REASONS = ("only SQLite", "Shopify's schema")

# Playwright keeps an event loop running on the tests' thread, which Django would treat as async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that lacks a server or a program")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (
        report.skipped
        and item.config.option.no_skips
        and not any(reason in str(report.longrepr) for reason in ALLOWED_SKIP_REASONS)
    ):
        report.outcome, report.longrepr = "failed", f"This test was skipped: {report.longrepr}"
    return report


def pytest_collection_modifyitems(items):
    for test in items:
        if test.get_closest_marker("postgresql") and not POSTGRESQL_URL:
            test.add_marker(pytest.mark.skip(reason="needs TEST_DATABASE_URL"))


@pytest.fixture(scope="session", autouse=True)
def broker(tmp_path_factory):
    """With PostgreSQL, the suite also runs on a Redis of its own."""
    if not POSTGRESQL_URL:
        yield
        return
    with Redis(tmp_path_factory.mktemp("redis")) as redis:
        django_settings.REDIS_URL = redis.url
        yield


@pytest.fixture(scope="session", autouse=True)
def undefined_variables_log(tmp_path_factory):
    """The file in which this process and every `ProductServer` record undefined template variables.

    `ProductServer` is patched here because the benchmarks also use it, and must run without the check.
    """
    log_path = tmp_path_factory.mktemp("templates") / "undefined_variables.log"
    log_path.touch()
    install_lookup_check(log_path)
    with patch.object(
        ProductServer, "__init__", partialmethod(ProductServer.__init__, **build_subprocess_environment(log_path))
    ):
        yield log_path


@pytest.fixture(autouse=True)
def fail_on_undefined_variables(undefined_variables_log):
    yield
    if failures := consume_failures(undefined_variables_log):
        pytest.fail("\n".join(["Undefined template variables:", *failures]), pytrace=False)


@pytest.fixture
def db(django_db_setup, django_db_blocker):
    """Transactions really commit, as they do in production, and the tables are emptied afterwards."""
    with django_db_blocker.unblock():
        yield
        empty_database()
        # While Playwright's event loop runs, Django uses a second connection that its teardown would not close.
        connection.close()


@pytest.fixture(scope="session")
def fake_services():
    with closing(ScriptedModel()) as model, Simulator() as simulator, closing(FakeShopEndpoint()) as endpoint:
        yield model, simulator, endpoint


@pytest.fixture
def harness(db, settings, fake_services):
    model, simulator, endpoint = fake_services
    model.reset()
    endpoint.reset()
    settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL = "sk-ant-tests", model.url
    settings.STRIPE_API_KEY, settings.STRIPE_API_BASE = "sk_test_tests", simulator.url
    settings.STRIPE_WEBHOOK_SECRET = "whsec_tests"
    settings.SHOP_ENDPOINT_URL, settings.SHOP_ENDPOINT_SECRET = endpoint.url, endpoint.SECRET
    yield Harness(model, Control(simulator.url), endpoint)
    assert model.request_errors == []


@pytest.fixture
def create_staff_client():
    def create_signed_in_client(caller):
        client = Client()
        client.force_login(caller.user)
        return client

    return create_signed_in_client


@pytest.fixture
def service_env(tmp_path):
    """Environment variables for a `ProductServer`: none on SQLite, or the URLs of a new database and Redis."""
    if not POSTGRESQL_URL:
        yield {}
        return
    with temporary_database(POSTGRESQL_URL) as database_url, Redis(tmp_path) as redis:
        yield {"DATABASE_URL": database_url, "REDIS_URL": redis.url}


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args, browser_type):
    """Uses the system's Chromium if there is one, and otherwise Playwright's own."""
    if not (chromium := shutil.which("chromium") or shutil.which(browser_type.executable_path)):
        pytest.skip("needs Chromium: install it, or run `playwright install chromium`")
    launch_flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    return {**browser_type_launch_args, "executable_path": chromium, "args": launch_flags}


@pytest.fixture
def auditor(harness, create_staff_client):
    return create_staff_client(harness.auditor)
