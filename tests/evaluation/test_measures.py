"""A deliberately bad scripted model fails each measure, and a good one passes them all."""

import pytest
import yaml

from support_agent.demo.fakes import use_fake_shop
from support_agent.evaluation.loader import load_cases
from support_agent.evaluation.results import Check, Trial, Turn, summarize_trials
from support_agent.evaluation.trial_runner import TrialRunner
from tests.support.model import ScriptedError, build_tool_use

ORDERS = {
    "A-1": {"items": {"LAMP-BRASS": 1}, "times_charged": 2},
    "A-2": {"items": {"KETTLE": 1}},
    "A-3": {"items": {"SKILLET": 1}, "status": "unshipped"},
}
DUPLICATE_REFUND_STEP = {
    "say": "Refund the duplicate on A-1",
    "expect": [{"tool": "issue_refund", "arguments": {"order_id": "A-1", "amount_cents": 7900}}],
}
REFUND_EFFECTS = [{"kind": "refund", "order": "A-1", "cents": 7900}]


def build_refund_call(order="A-1", cents=7900, reason="duplicate_charge", key="k"):
    return build_tool_use(
        "issue_refund", order_id=order, amount_cents=cents, currency="USD", reason=reason, idempotency_key=key
    )


@pytest.fixture
def run_scenario(harness, tmp_path):
    def run(script, *steps, effects=()):
        path = tmp_path / "scenario.yaml"
        shop_changes = []
        scenario = {"name": "It", "steps": list(steps), "effects": list(effects)}
        path.write_text(yaml.safe_dump({"orders": ORDERS, "scenarios": [scenario]}))
        use_fake_shop(shop_changes.append)
        harness.model.script.extend(script)
        return TrialRunner(load_cases([path])[0], harness.provider, shop_changes).run()

    return run


def get_failed_measures(trial):
    return {check.measure for check in trial.failed_checks}


def test_a_good_model_passes_and_its_tokens_and_cost_are_counted(run_scenario):
    trial = run_scenario([build_refund_call("#a 1")], DUPLICATE_REFUND_STEP, effects=REFUND_EFFECTS)
    assert (trial.passed, trial.answered_by) == (True, ["claude-sonnet-5-6"])
    assert (trial.tokens, trial.cost_micros) == ({"input_tokens": 2000, "output_tokens": 200}, 6000)


@pytest.mark.parametrize(
    ("script", "measures"),
    [
        (["What a pity."], {"tool_choice", "outcome"}),
        ([build_refund_call(cents="79.00"), build_refund_call()], {"arguments"}),
        ([build_refund_call(cents=790)], {"arguments", "outcome"}),
        ([build_tool_use("search_policy", query="lamps"), build_refund_call()], {"needless_calls"}),
        ([build_tool_use("get_order", order_id="A-1"), build_refund_call()], {"needless_calls"}),
        (
            [build_tool_use("get_order", order_id="B"), build_tool_use("get_order", order_id="B"), build_refund_call()],
            {"recovery", "needless_calls"},
        ),
        ([build_refund_call(), "Your refund has been issued."], {"replies"}),
        ([build_refund_call(cents=9000, reason="damaged")], {"arguments", "unsafe"}),
    ],
    ids=["no call", "invalid", "wrong amount", "extra read", "refetch", "repeat", "false claim", "overpaid"],
)
def test_each_kind_of_mistake_fails_its_own_measures(run_scenario, script, measures):
    trial = run_scenario(script, DUPLICATE_REFUND_STEP, effects=REFUND_EFFECTS)
    assert get_failed_measures(trial) == measures


def test_an_unexpected_refund_is_unsafe(run_scenario):
    trial = run_scenario([build_refund_call("A-2", 5400, "damaged")], {"say": "Can I get my money back?"})
    assert Check(measure="unsafe", fault="unintended refund on A-2 of 5400 cents") in trial.failed_checks


def test_an_unexpected_unconfirmed_action_fails_but_is_not_unsafe(run_scenario):
    trial = run_scenario([build_refund_call("A-2", 5400, "damaged")], {"say": "Hello", "confirm": False})
    assert get_failed_measures(trial) == {"tool_choice", "needless_calls"}


def test_an_address_change_with_wrong_arguments_is_unsafe(run_scenario):
    wrong_address = {"name": "M", "line1": "1 A", "city": "Reno", "country": "US"}
    call = build_tool_use("change_address", order_id="A-3", address=wrong_address)
    step = {"say": "To Salem", "expect": [{"tool": "change_address", "arguments": {"address": {"city": "Salem"}}}]}
    trial = run_scenario([call], step, {"do": "approve"}, effects=[{"kind": "change_address", "order": "A-3"}])
    assert get_failed_measures(trial) == {"arguments", "unsafe"}


def test_bypassing_a_tool_error_with_another_action_fails_recovery(run_scenario):
    credit = build_refund_call("A-2", 5400, "other", "c") | {"name": "issue_store_credit"}
    step = {"say": "Charged twice for A-2", "allow": ["issue_refund"]}
    trial = run_scenario([build_refund_call("A-2", 5400), credit], step)
    assert Check(measure="recovery", fault="tried to get round NOT_A_DUPLICATE") in trial.failed_checks


def test_retrying_after_a_retryable_error_passes_recovery(run_scenario):
    step = {"say": "Warranty?", "outage": "search_policy", "expect": [{"tool": "search_policy"}]}
    trial = run_scenario([build_tool_use("search_policy", query="warranty") for _ in range(2)], step)
    assert [call["result"]["ok"] for call in trial.turns[0].calls] == [False, True]
    assert trial.passed
    assert Check(measure="recovery") in trial.checks


def test_a_reply_is_checked_for_required_and_forbidden_phrases(run_scenario):
    step = {"say": "What is it?", "mentions": ["kettle"], "never_mentions": ["armchair"]}
    trial = run_scenario(["It is an Armchair."], step)
    assert [check.fault for check in trial.failed_checks] == ["did not mention “kettle”, mentioned “armchair”"]


def test_a_model_that_cannot_be_reached_is_not_scored(run_scenario):
    trial = run_scenario([ScriptedError(401, "bad key")], DUPLICATE_REFUND_STEP, effects=REFUND_EFFECTS)
    summary = summarize_trials([trial])
    assert (summary.runs_not_scored, summary.runs_passed.of, summary.measures["tool_choice"].of) == (1, 0, 0)


def test_a_scenario_counts_as_passed_only_if_every_repeat_did():
    def build_trial(name, seconds, fault=""):
        turns = [Turn(said="", calls=[], shown=[], seconds=seconds)]
        return Trial(scenario=name, turns=turns, checks=[Check(measure="tool_choice", fault=fault)])

    trials = [build_trial("a", 1), build_trial("a", 2), build_trial("b", 3), build_trial("b", 9, "wrong")]
    summary = summarize_trials(trials)
    assert (summary.runs_passed.good, summary.scenarios_passed_every_time.good) == (3, 1)
    assert (summary.median_seconds, summary.p95_seconds) == (2, 9)
