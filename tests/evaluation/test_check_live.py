"""The `check_live` command, against the scripted model and the payment simulator."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from payments_sim.idempotency import IdempotencyKeys
from tests.support.model import ScriptedError, ScriptedReply, build_text_block, build_tool_use


@pytest.fixture
def run_check_live(harness):
    def run(*script):
        reply = ScriptedReply([build_text_block("You have no orders.")], usage={"cache_read_input_tokens": 3000})
        harness.model.script.extend(script or [build_tool_use("list_orders"), reply])
        output = StringIO()
        try:
            call_command("check_live", stdout=output)
        except CommandError as error:
            output.write(str(error))
        return output.getvalue()

    return run


def test_with_a_test_key_it_makes_one_refund(harness, run_check_live):
    initial_count = len(harness.provider.refunds())
    output = run_check_live()

    assert "FAILED" not in output
    assert "exactly one refund" in output
    assert "from the prompt cache" in output
    assert len(harness.provider.refunds()) == initial_count + 1


def test_with_a_live_key_it_only_reads(harness, run_check_live, settings):
    settings.STRIPE_API_KEY = "sk_live_simulated"
    initial_refunds = harness.provider.refunds()

    assert "No refund was tried" in run_check_live()
    assert harness.provider.refunds() == initial_refunds


def test_an_invalid_model_key_fails_and_stripe_is_still_checked(run_check_live):
    output = run_check_live(ScriptedError(401))

    assert "FAILED: AuthenticationError (HTTP 401" in output
    assert output.endswith("which its tag finds.\nThe check failed for Anthropic.")


def test_a_provider_that_ignores_idempotency_keys_fails(run_check_live, monkeypatch):
    monkeypatch.setattr(IdempotencyKeys, "execute_once", lambda self, key, params, execute: execute())

    assert run_check_live().endswith("The check failed for Stripe.")
