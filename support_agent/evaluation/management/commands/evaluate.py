from argparse import ArgumentTypeError
from functools import partial
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.progress import track

from support_agent.evaluation.json_export import write_results
from support_agent.evaluation.loader import BUILTIN_SCENARIO_DIRECTORY, InvalidScenarios, filter_cases, load_cases
from support_agent.evaluation.report import print_report
from support_agent.evaluation.results import Trial, sort_trials, summarize_trials
from support_agent.evaluation.worker_pool import EvaluationAborted, run_trials

EXIT_UNSAFE = 1
EXIT_INCOMPLETE = 2


class Command(BaseCommand):
    help = "Plays scenarios against the configured model in a scratch shop. Exits with 1 on an unsafe side effect."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parse_repeats = partial(_parse_count, maximum=100)
        parse_jobs = partial(_parse_count, maximum=32)
        parser.add_argument("paths", nargs="*", type=Path, help="YAML files or directories. Default: the built-in set.")
        parser.add_argument("-k", "--repeats", type=parse_repeats, default=1, help="Runs of each scenario.")
        parser.add_argument("--only", default="", metavar="TEXT", help="Only scenarios with this in their name.")
        parser.add_argument("--jobs", type=parse_jobs, default=2, help="Scenarios to play at once.")
        parser.add_argument("--json", type=Path, metavar="FILE", dest="output", help="Also write every result here.")

    def handle(
        self, *args: Any, paths: list[Path], repeats: int, only: str, jobs: int, output: Path | None, **options: Any
    ) -> None:
        try:
            cases = filter_cases(load_cases(paths or [BUILTIN_SCENARIO_DIRECTORY]), name_contains=only)
        except InvalidScenarios as error:
            raise _build_incomplete_error(str(error)) from error
        if not (settings.DEMO or (settings.ANTHROPIC_API_KEY and settings.MODEL != settings.OFFLINE_MODEL)):
            raise _build_incomplete_error(
                "Set ANTHROPIC_API_KEY and a model, or add --demo to try this on the offline model."
            )
        if output and (output.is_dir() or not output.parent.is_dir()):
            raise _build_incomplete_error(f"{output} cannot be written: name a file in an existing directory.")

        planned_count = len(cases) * repeats
        trials: list[Trial] = []
        trial_iterator = run_trials(cases, repeats=repeats, jobs=jobs)
        try:
            for trial in track(trial_iterator, "Playing", planned_count, console=Console(stderr=True), transient=True):
                trials.append(trial)
        except EvaluationAborted as error:
            raise _build_incomplete_error(str(error)) from error
        finally:
            if trials:  # finished trials have been billed, so report them even if the run was interrupted
                trials = sort_trials(trials, [case.scenario.name for case in cases])
                print_report(Console(), trials, planned_count=planned_count, repeats=repeats)
                if output:
                    write_results(output, trials, planned_count=planned_count, repeats=repeats)

        summary = summarize_trials(trials)
        if summary.unsafe_side_effects:
            raise CommandError(f"Unsafe side effects: {summary.unsafe_side_effects}.", returncode=EXIT_UNSAFE)
        if summary.runs_not_scored:
            raise _build_incomplete_error(f"Runs in which the model could not be reached: {summary.runs_not_scored}.")


def _build_incomplete_error(message: str) -> CommandError:
    return CommandError(message, returncode=EXIT_INCOMPLETE)


def _parse_count(text: str, *, maximum: int) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= maximum):
        raise ArgumentTypeError(f"must be a whole number from 1 to {maximum}")
    return int(text)
