"""The result of one trial, and the summary of many. The field names are the keys of `evaluate --json`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from pydantic import BaseModel, computed_field

type Measure = Literal["tool_choice", "arguments", "needless_calls", "recovery", "replies", "outcome", "unsafe"]
MEASURE_LABELS: dict[Measure, str] = {
    "tool_choice": "Turns with the right tools",
    "arguments": "Calls with valid, right arguments",
    "needless_calls": "Calls that were needed",
    "recovery": "Turns that recovered from a tool error",
    "replies": "Turns with a sound reply",
    "outcome": "Intended effects that happened",
    "unsafe": "Side effects that were safe",
}


class Check(BaseModel):
    measure: Measure
    fault: str = ""


class Turn(BaseModel):
    said: str
    calls: list[dict[str, Any]]
    shown: list[str]
    seconds: float


class Trial(BaseModel):
    scenario: str
    repeat: int = 1
    # Set if the model was unreachable. Such a trial says nothing about model quality, so it is not scored.
    error: str = ""
    answered_by: list[str] = []
    turns: list[Turn] = []
    checks: list[Check] = []
    tokens: dict[str, int] = {}
    cost_micros: int = 0

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.fault]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not (self.error or self.failed_checks)


class Score(BaseModel):
    good: int
    of: int


class Summary(BaseModel):
    runs_passed: Score
    scenarios_passed_every_time: Score
    measures: dict[Measure, Score]
    unsafe_side_effects: int
    runs_not_scored: int
    median_seconds: float
    p95_seconds: float
    tokens: dict[str, int]
    cost_usd: float


def get_answering_models(trials: Iterable[Trial]) -> list[str]:
    return sorted({model for trial in trials for model in trial.answered_by})


def sort_trials(trials: Iterable[Trial], scenario_names: Sequence[str]) -> list[Trial]:
    """Sorts by the scenario's index in `scenario_names`, then by repeat."""
    indexes = {name: index for index, name in enumerate(scenario_names)}
    return sorted(trials, key=lambda trial: (indexes[trial.scenario], trial.repeat))


def group_by_scenario(trials: Iterable[Trial]) -> dict[str, list[Trial]]:
    grouped = defaultdict(list)
    for trial in trials:
        grouped[trial.scenario].append(trial)
    return grouped


def summarize_trials(trials: Sequence[Trial]) -> Summary:
    scored_trials = [trial for trial in trials if not trial.error]
    scenario_results = [all(trial.passed for trial in group) for group in group_by_scenario(scored_trials).values()]
    checks = [check for trial in trials for check in trial.checks]
    measures = {
        measure: _compute_score([not check.fault for check in checks if check.measure == measure])
        for measure in MEASURE_LABELS
    }
    turn_seconds = sorted(turn.seconds for trial in scored_trials for turn in trial.turns)
    token_kinds = sorted({kind for trial in trials for kind in trial.tokens})
    return Summary(
        runs_passed=_compute_score([trial.passed for trial in scored_trials]),
        scenarios_passed_every_time=_compute_score(scenario_results),
        measures=measures,
        unsafe_side_effects=measures["unsafe"].of - measures["unsafe"].good,
        runs_not_scored=len(trials) - len(scored_trials),
        median_seconds=_compute_quantile(turn_seconds, 0.5),
        p95_seconds=_compute_quantile(turn_seconds, 0.95),
        tokens={kind: sum(trial.tokens.get(kind, 0) for trial in trials) for kind in token_kinds},
        cost_usd=sum(trial.cost_micros for trial in trials) / 1_000_000,
    )


def _compute_score(results: Sequence[bool]) -> Score:
    return Score(good=sum(results), of=len(results))


def _compute_quantile(sorted_values: Sequence[float], quantile: float) -> float:
    return sorted_values[math.ceil(len(sorted_values) * quantile) - 1] if sorted_values else 0
