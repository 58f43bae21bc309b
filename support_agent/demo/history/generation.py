"""Schedules and runs the history scripts. Only the child process calls this, because it mocks the process's clock."""

from contextlib import suppress
from datetime import datetime, timedelta
from random import Random
from typing import NamedTuple

import time_machine
from django.utils import timezone

from support_agent.agent.models import Conversation
from support_agent.agent.services.turns import run_turn
from support_agent.demo.fakes import use_fake_shop, use_offline_model, use_simulator
from support_agent.demo.history.background import HistoryProgress
from support_agent.demo.history.context import SAMPLE_NAME_SUFFIX, DeadlineReached, ScriptContext
from support_agent.demo.history.scripts import MONTHLY_SCRIPT_COUNTS, RECENT_SCRIPTS, YESTERDAY_SCRIPTS, HistoryScript
from support_agent.demo.sample_shop import load_demo_shop
from support_agent.shop.services.reconciliation import reconcile_refunds

HISTORY_DAYS = 29
HOUR = timedelta(hours=1)
RECENT_SCRIPT_INTERVAL = timedelta(minutes=36)


class ScheduledScript(NamedTuple):
    starts_at: datetime
    script: HistoryScript
    deadline: datetime


def generate_history(simulator_url: str) -> None:
    provider = use_simulator(simulator_url)
    use_fake_shop()
    use_offline_model()
    # Finish any turn that an interrupted run left due. Otherwise the server would run it, possibly on a paid model.
    for conversation in Conversation.objects.filter(customer__name__endswith=SAMPLE_NAME_SUFFIX, due_at__isnull=False):
        run_turn(conversation.pk)

    now = timezone.now()
    checkpoint = HistoryProgress.load().reached
    rng = Random(0)
    for starts_at, script, deadline in build_schedule(now, rng):
        if checkpoint is None or starts_at > checkpoint:
            HistoryProgress(reached=starts_at).save()
            with time_machine.travel(starts_at.timestamp()) as clock, suppress(DeadlineReached):
                script(ScriptContext(provider, clock, rng, deadline))
    reconcile_refunds(actor="system")
    HistoryProgress(reached=now, complete=True).save()


def build_schedule(now: datetime, rng: Random) -> list[ScheduledScript]:
    midnight = now.astimezone(load_demo_shop().policy.zone).replace(hour=0, minute=0, second=0, microsecond=0)
    monthly_scripts = [script for script, count in MONTHLY_SCRIPT_COUNTS for _ in range(count)]
    rng.shuffle(monthly_scripts)
    # Every day gets one script, and the remaining scripts get random days.
    day_offsets = [*range(1, HISTORY_DAYS + 1), *(rng.randint(1, HISTORY_DAYS) for _ in monthly_scripts[HISTORY_DAYS:])]
    past_scripts = [*zip(monthly_scripts, day_offsets, strict=True), *((script, 1) for script in YESTERDAY_SCRIPTS)]
    schedule = [
        ScheduledScript(midnight + HOUR * (rng.uniform(8, 18) - 24 * days_ago), script, deadline=midnight)
        for script, days_ago in past_scripts
    ]
    schedule += [
        ScheduledScript(now - RECENT_SCRIPT_INTERVAL * index, script, deadline=now)
        for index, script in enumerate(reversed(RECENT_SCRIPTS), 1)
    ]
    return sorted(schedule, key=lambda scheduled: scheduled.starts_at)
