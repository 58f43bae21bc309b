import pytest
import stripe

from payments_sim import Control, Simulator


@pytest.fixture
def simulator():
    with Simulator() as simulator:
        yield simulator


@pytest.fixture
def control(simulator):
    return Control(simulator.url)


@pytest.fixture
def api_factory(monkeypatch):
    monkeypatch.setattr(stripe, "enable_telemetry", False)

    def create_api(url, timeout=10):
        http_client = stripe.RequestsClient(timeout=timeout)
        return stripe.StripeClient("sk_test_simulated", base_addresses={"api": url}, http_client=http_client).v1

    return create_api


@pytest.fixture
def api(api_factory, simulator):
    return api_factory(simulator.url)


@pytest.fixture
def charge_id(control):
    return control.charge(1000)["id"]


@pytest.fixture
def refund_factory(api, charge_id):
    def create_refund(amount=100, key=None, **params):
        return api.refunds.create({"charge": charge_id, "amount": amount, **params}, {"idempotency_key": key})

    return create_refund
