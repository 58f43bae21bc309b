from dataclasses import dataclass
from datetime import date, datetime

from django.utils import timezone

from approvals.journal.checkpoints import CHECKPOINT_BATCH_SIZE
from approvals.journal.models import Entry
from support_agent.overview.models import Day, Progress
from support_agent.overview.periods import DailyTotals


@dataclass(frozen=True)
class Freshness:
    as_of: datetime | None  # None if the checkpoint is missing or more than one batch behind the journal
    percent: int


def list_daily_totals(start: date, end: date) -> list[DailyTotals]:
    return list(Day.objects.filter(date__range=(start, end)).values_list("date", "totals"))


def get_freshness(time_zone: str) -> Freshness:
    checkpoint = Progress.objects.filter(time_zone=time_zone).first()
    aggregated_id = checkpoint.last_id if checkpoint else 0
    newest_id = Entry.objects.order_by("-pk").values_list("pk", flat=True).first() or 0
    if aggregated_id >= newest_id:
        return Freshness(timezone.now(), 100)
    is_within_one_batch = newest_id - aggregated_id <= CHECKPOINT_BATCH_SIZE
    as_of = checkpoint.moved_at if checkpoint and is_within_one_batch else None
    return Freshness(as_of, 100 * aggregated_id // newest_id)
