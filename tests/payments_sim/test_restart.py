import subprocess
import sys
from contextlib import contextmanager

import pytest
import stripe

from payments_sim import Control, Simulator


@contextmanager
def run_simulator_then_kill(state_path, working_directory):
    command = [sys.executable, "-m", "payments_sim", "--state", state_path]
    with subprocess.Popen(command, cwd=working_directory, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_refunds_keys_faults_and_the_clock_survive_sigkill(tmp_path, api_factory, pytestconfig):
    params = {"charge": "ch_a", "amount": 100}
    with run_simulator_then_kill(tmp_path / "state", pytestconfig.rootpath) as url:
        control = Control(url)
        control.charge(1000, id="ch_a")
        control.advance(10**6)
        first_refund = api_factory(url).refunds.create(params, {"idempotency_key": "k"})
        control.fault("ch_a", "rate_limit")
    with run_simulator_then_kill(tmp_path / "state", pytestconfig.rootpath) as url:
        api = api_factory(url)
        with pytest.raises(stripe.RateLimitError):
            api.refunds.create(params)
        assert api.refunds.create(params, {"idempotency_key": "k"}).id == first_refund.id
        assert api.refunds.create(params).created >= first_refund.created
        assert api.charges.retrieve("ch_a").amount_refunded == 200


def test_a_stopped_simulator_refuses_connections_and_restarts_at_the_same_url(tmp_path, api_factory):
    with Simulator(tmp_path / "state") as simulator:
        api = api_factory(simulator.url)
        charge_id = Control(simulator.url).charge(1000)["id"]
        api.refunds.create({"charge": charge_id})
    with pytest.raises(stripe.APIConnectionError):
        api.charges.retrieve(charge_id)
    with simulator:
        assert api.charges.retrieve(charge_id).refunded
