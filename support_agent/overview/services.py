"""Adds the journal entries after the checkpoint to the daily totals."""

from collections import Counter, defaultdict
from datetime import date
from zoneinfo import ZoneInfo

from django.db import transaction

from support_agent.overview.measures import extract_measurements
from support_agent.overview.models import Counted, Day, Progress
from support_agent.policy.selectors import get_current_policy


def update_aggregates() -> None:
    """Safe to run concurrently: only the run that advances the checkpoint past a batch stores its totals."""
    while _aggregate_next_batch():
        pass


def _aggregate_next_batch() -> bool:
    """Returns False if no entry is left, or if a concurrent run changed the checkpoint."""
    time_zone = get_current_policy().policy.time_zone
    checkpoint, _ = Progress.objects.get_or_create(pk=1, defaults={"time_zone": time_zone})
    if checkpoint.time_zone != time_zone:
        return _reset_aggregates(checkpoint, time_zone)
    if not (batch := checkpoint.read_batch()).entries:
        return False

    # All reads precede the transaction, which on SQLite blocks every other writer.
    measurements = list(extract_measurements(batch.entries))
    dedup_keys = {measurement.dedup_key for measurement in measurements if measurement.dedup_key}
    counted_keys = set(Counted.objects.filter(pk__in=dedup_keys).values_list("pk", flat=True))
    zone = ZoneInfo(time_zone)
    totals_by_date: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for measurement in measurements:
        if measurement.dedup_key not in counted_keys:
            totals_by_date[measurement.at.astimezone(zone).date()][measurement.measure] += measurement.value
    for day in Day.objects.filter(pk__in=totals_by_date):
        totals_by_date[day.date].update(day.totals)
    days = [Day(date=local_date, totals=totals) for local_date, totals in totals_by_date.items()]
    newly_counted = [Counted(key=key) for key in dedup_keys - counted_keys]

    with transaction.atomic():
        if not checkpoint.advance_past(batch):
            return False
        Counted.objects.bulk_create(newly_counted)
        Day.objects.bulk_create(days, update_conflicts=True, unique_fields=["date"], update_fields=["totals"])
    return True


def _reset_aggregates(checkpoint: Progress, time_zone: str) -> bool:
    with transaction.atomic():
        if not checkpoint.update_if_current(time_zone=time_zone, last_id=0, gaps=[]):
            return False
        Day.objects.all().delete()
        Counted.objects.all().delete()
    return True
