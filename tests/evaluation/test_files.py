import pytest
from django.core.management import CommandError, call_command

from support_agent.evaluation.loader import BUILTIN_SCENARIO_DIRECTORY, load_cases


def build_yaml(scenario_fields):
    return f"orders: {{A-1: {{items: {{KETTLE: 1}}}}}}\nscenarios: [{{name: It, {scenario_fields}}}]"


def test_at_least_forty_builtin_scenarios_load():
    assert len(load_cases([BUILTIN_SCENARIO_DIRECTORY])) >= 40


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "valid dictionary"),
        ("scenarios: [", "line 1"),
        ("a: &a [1]\nb: *a", "aliases are not supported"),
        ("#" * 1_100_000, "larger than 1 MB"),
        ("scenarios: !!python/name:os.getcwd", "could not determine a constructor"),
        (build_yaml("steps: [{tell: hi}]"), "scenarios.0.steps.0: a step needs one of say, do and event"),
        (build_yaml("steps: [{say: hi, expects: []}]"), "expects: Extra inputs"),
        (build_yaml("steps: [{do: approve}]"), "must say something"),
        (build_yaml("steps: [{say: hi, allow: [refund]}]"), "refund is not a tool"),
        (
            build_yaml("steps: [{say: hi, expect: [{tool: get_order, arguments: {id: 1}}]}]"),
            "get_order has no argument id",
        ),
        (build_yaml("steps: [{say: hi}, {event: ships, order: B-2}]"), "“It”: the customer has no order B-2"),
        (build_yaml("steps: [{say: hi}], effects: [{kind: issue_refund, order: A-1}]"), "an effect is a refund or"),
        (build_yaml("steps: [{say: hi}], orders: {B-2: {items: {HAT: 1}}}"), "no product has the SKU HAT"),
    ],
    ids=lambda value: value[:30],
)
def test_an_invalid_file_is_rejected_with_its_name_and_the_cause(tmp_path, text, cause):
    path = tmp_path / "invalid.yaml"
    path.write_text(text)
    with pytest.raises(CommandError, match=r"invalid\.yaml") as exc_info:
        call_command("evaluate", path)
    assert cause in str(exc_info.value)
    assert exc_info.value.returncode == 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.yaml"], "No such file"),
        (["--only", "zzz"], "No scenario has"),
        (["-k", "0"], "from 1 to 100"),
        ([], "Set ANTHROPIC_API_KEY"),
    ],
)
def test_invalid_options_or_settings_are_rejected_before_any_trial(arguments, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("evaluate", *arguments)
