"""The file that `evaluate --json` writes. Its keys are a public format."""

import json
from collections.abc import Sequence
from pathlib import Path

from django.conf import settings
from django.utils import timezone

from support_agent.evaluation.results import Trial, get_answering_models, summarize_trials


def write_results(path: Path, trials: Sequence[Trial], *, planned_count: int, repeats: int) -> None:
    results = {
        "model": settings.MODEL,
        "answered_by": get_answering_models(trials),
        "is_offline_model": settings.MODEL == settings.OFFLINE_MODEL,
        "finished_at": timezone.now().isoformat(),
        "repeats": repeats,
        "runs_planned": planned_count,
        "summary": summarize_trials(trials).model_dump(),
        "runs": [trial.model_dump() for trial in trials],
    }
    path.write_text(json.dumps(results, indent=2), "utf-8")
