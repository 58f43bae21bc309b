"""Starts and supervises history generation from the server process.

The child's clock is in the past, so the server would see the child's in-flight work as overdue. Periodic sweeps and
provider webhooks are therefore deferred until the child exits. A user's requests are not delayed, because each one
enqueues its task directly.
"""

import logging
import threading
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from celery.beat import Scheduler
from django.conf import settings
from django.utils import timezone
from pydantic import BaseModel

from payments_sim import Control
from support_agent.celery import app
from support_agent.demo.fakes import start_json_server
from support_agent.demo.isolation import filter_environment, start_child_process

logger = logging.getLogger(__name__)

# After this long the sample actions awaiting approval have expired, so the inbox needs new ones.
STALE_AFTER = timedelta(days=3)
# Lets the server render its first page before the child competes for the CPU.
START_DELAY_SECONDS = 1.0

_generation_finished = threading.Event()


class HistoryProgress(BaseModel):
    """The checkpoint in `history.json`. Scripts that start at or before `reached` are not run again."""

    reached: datetime | None = None
    complete: bool = False

    @classmethod
    def load(cls) -> Self:
        path = _get_progress_path()
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls()

    def save(self) -> None:
        path = _get_progress_path()
        temporary_path = path.with_suffix(".draft")
        temporary_path.write_text(self.model_dump_json())
        temporary_path.replace(path)

    @property
    def is_current(self) -> bool:
        return self.complete and self.reached is not None and timezone.now() - self.reached < STALE_AFTER


class DeferredScheduler(Scheduler):
    def tick(self, *args: Any, **kwargs: Any) -> Any:
        _generation_finished.wait()
        return super().tick(*args, **kwargs)


def start_history_generation(provider: Control, server_url: str) -> None:
    def generate_if_stale() -> None:
        try:
            if not HistoryProgress.load().is_current:
                _run_child_process(provider)
        finally:
            provider.webhooks(f"{server_url}/webhooks/stripe", settings.STRIPE_WEBHOOK_SECRET)
            _generation_finished.set()

    app.conf.beat_scheduler = f"{__name__}:{DeferredScheduler.__name__}"
    threading.Timer(START_DELAY_SECONDS, generate_if_stale).start()


def _run_child_process(provider: Control) -> None:
    provider.webhooks(start_json_server(lambda event: (200, {})), "whsec_discarded")
    env = filter_environment({"SUPPORT_AGENT_HOME"})  # without ANTHROPIC_API_KEY, the child cannot call a paid model
    with start_child_process("support_agent.demo.history", env, provider.url) as child:
        if exit_code := child.wait():
            logger.warning("sample history generation exited with code %s; the next start resumes it", exit_code)


def _get_progress_path() -> Path:
    return Path(settings.DATA_DIRECTORY, "history.json")
