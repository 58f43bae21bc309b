"""Distributes cases to worker processes. A worker never receives the real shop's database or service settings."""

import subprocess
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from queue import SimpleQueue

from django.conf import settings

from support_agent.demo.isolation import filter_environment, start_child_process
from support_agent.evaluation.results import Trial
from support_agent.evaluation.scenario import Case


class EvaluationAborted(Exception):
    pass


def run_trials(cases: Sequence[Case], *, repeats: int, jobs: int) -> Iterator[Trial]:
    """Yields trials as they finish. The first runs alone, so that an invalid API key or model name fails fast."""
    idle_workers: SimpleQueue[subprocess.Popen[str]] = SimpleQueue()

    def run_trial(case: Case, repeat: int) -> Trial:
        worker = idle_workers.get()
        try:
            return _run_on_worker(worker, case).model_copy(update={"repeat": repeat})
        finally:
            idle_workers.put(worker)

    first_run, *remaining_runs = [(case, repeat) for repeat in range(1, repeats + 1) for case in cases]
    with ExitStack() as stack:
        for _ in range(max(min(jobs, len(remaining_runs)), 1)):
            idle_workers.put(stack.enter_context(_start_worker()))
        if (trial := run_trial(*first_run)).error and not trial.answered_by:
            raise EvaluationAborted(f"{settings.MODEL} could not be reached: {trial.error}.")
        yield trial
        executor = ThreadPoolExecutor(jobs)
        stack.callback(executor.shutdown, cancel_futures=True)
        futures = [executor.submit(run_trial, case, repeat) for case, repeat in remaining_runs]
        for future in as_completed(futures):
            yield future.result()


def _start_worker() -> subprocess.Popen[str]:
    env = filter_environment() | {
        "PYTHONUTF8": "1",
        "ANTHROPIC_API_KEY": settings.ANTHROPIC_API_KEY,
        "ANTHROPIC_BASE_URL": settings.ANTHROPIC_BASE_URL,
        "SUPPORT_AGENT_MODEL": settings.MODEL,
        "SUPPORT_AGENT_MODEL_PRICES": ",".join(map(str, settings.MODEL_PRICES)),
        "SUPPORT_AGENT_EXTENSIONS": ",".join(settings.EXTENSIONS),
    }
    return start_child_process("support_agent.evaluation.worker", env, stdout=subprocess.PIPE, encoding="utf-8")


def _run_on_worker(worker: subprocess.Popen[str], case: Case) -> Trial:
    assert worker.stdin
    assert worker.stdout
    if worker.poll() is None:
        print(case.model_dump_json(), file=worker.stdin, flush=True)
    if not (line := worker.stdout.readline()):
        raise EvaluationAborted(f"The scratch shop stopped at “{case.scenario.name}”. Its error is above.")
    return Trial.model_validate_json(line)
