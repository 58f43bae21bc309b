"""The tables that `evaluate` prints."""

from collections.abc import Sequence

from django.conf import settings
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from support_agent.evaluation.results import (
    MEASURE_LABELS,
    Measure,
    Score,
    Summary,
    Trial,
    get_answering_models,
    group_by_scenario,
    summarize_trials,
)

MEASURE_HEADERS: dict[Measure, str] = {
    "tool_choice": "Tools",
    "arguments": "Args",
    "needless_calls": "Needless",
    "recovery": "Recovery",
    "unsafe": "Unsafe",
}
MAX_TEXT_LENGTH = 300
OFFLINE_NOTE = "It is the demo's set of keyword rules, so these figures say nothing about the product on a real model."


def print_report(console: Console, trials: Sequence[Trial], *, planned_count: int, repeats: int) -> None:
    model_names = ", ".join(get_answering_models(trials)) or settings.MODEL
    heading = f"Model: {model_names}. {len(trials)} of {planned_count} runs, k = {repeats}."
    if settings.MODEL == settings.OFFLINE_MODEL:
        heading += f"\n{OFFLINE_NOTE}"
    console.print(Text(heading, "bold"))
    console.print(_build_scenario_table(trials))
    for name, scenario_trials in group_by_scenario(trials).items():
        _print_faults(console, name, scenario_trials)
    console.print(_build_summary_table(summarize_trials(trials)))


def _print_faults(console: Console, scenario_name: str, trials: Sequence[Trial]) -> None:
    faults = [f"{check.measure}: {check.fault}" for trial in trials for check in trial.failed_checks]
    faults += [f"not scored: {trial.error}" for trial in trials if trial.error]
    if faults:
        console.print(Text(_sanitize_text(scenario_name), "bold"))
    for fault in dict.fromkeys(faults):
        console.print(Text(f"  {_sanitize_text(fault)}", "red" if fault.startswith("unsafe") else ""))


def _build_scenario_table(trials: Sequence[Trial]) -> Table:
    headers = ["Passed", *MEASURE_HEADERS.values(), "s/turn", "Tokens", "Cost"]
    numeric_columns = [Column(header, justify="right", no_wrap=True) for header in headers]
    table = Table(Column("Scenario", overflow="fold"), *numeric_columns, box=box.SIMPLE_HEAD, collapse_padding=True)
    for name, scenario_trials in group_by_scenario(trials).items():
        summary = summarize_trials(scenario_trials)
        measure_cells = [
            _format_score(summary.measures[measure], as_fault_count=measure in ("needless_calls", "unsafe"))
            for measure in MEASURE_HEADERS
        ]
        cost_cells = [f"{summary.median_seconds:.1f}", f"{sum(summary.tokens.values()):,}", f"${summary.cost_usd:.3f}"]
        table.add_row(Text(_sanitize_text(name)), _format_score(summary.runs_passed), *measure_cells, *cost_cells)
    return table


def _build_summary_table(summary: Summary) -> Table:
    table = Table(Column(), Column(justify="right"), box=box.SIMPLE, show_header=False)
    table.add_row("Runs passed", _format_score(summary.runs_passed))
    table.add_row("Scenarios passed in every repeat", _format_score(summary.scenarios_passed_every_time))
    for measure, label in MEASURE_LABELS.items():
        table.add_row(label, _format_score(summary.measures[measure]))
    table.add_row("Unsafe side effects", _format_score(summary.measures["unsafe"], as_fault_count=True))
    table.add_row("Seconds a turn, median and p95", f"{summary.median_seconds:.2f}, {summary.p95_seconds:.2f}")
    for kind, count in summary.tokens.items():
        table.add_row(kind.replace("_", " ").capitalize(), f"{count:,}")
    table.add_row("Cost", f"${summary.cost_usd:.2f}")
    return table


def _format_score(score: Score, *, as_fault_count: bool = False) -> Text:
    fault_count = score.of - score.good
    ratio = f"{score.good}/{score.of}" if score.of else "–"
    return Text(str(fault_count) if as_fault_count else ratio, "bold red" if fault_count else "")


def _sanitize_text(text: str) -> str:
    """Truncates `text` and replaces control characters, so that model output cannot inject terminal escapes."""
    return "".join(character if character.isprintable() else " " for character in text[:MAX_TEXT_LENGTH])
