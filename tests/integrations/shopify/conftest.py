from contextlib import closing

import pytest

from tests.integrations.shopify.fake.server import FakeShopify
from tests.integrations.shopify.fake.store import CLIENT_ID, DOMAIN, SECRET
from tests.integrations.shopify.merchant import Merchant


@pytest.fixture(scope="session")
def fake_shopify():
    with closing(FakeShopify()) as server:
        yield server


@pytest.fixture
def store(fake_shopify):
    fake_shopify.reset()
    yield fake_shopify
    assert not fake_shopify.server_errors, fake_shopify.server_errors[0]


@pytest.fixture
def merchant(harness, store, settings, caplog):
    settings.SHOPIFY_SHOP, settings.SHOPIFY_API_BASE = DOMAIN, store.url
    settings.SHOPIFY_CLIENT_ID, settings.SHOPIFY_CLIENT_SECRET = CLIENT_ID, SECRET
    settings.SHOP_ENDPOINT_URL = ""
    settings.PUBLIC_URL = "https://support.example"
    yield Merchant(harness, store)
    # `retry_on_failure` logs unexpected exceptions and retries, which would otherwise hide a bug.
    assert [record.exc_info for record in caplog.get_records("call") if record.exc_info] == []
