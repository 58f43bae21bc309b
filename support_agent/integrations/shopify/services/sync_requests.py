"""Marks a resource as due for a sync. A request carries no data, so it may be duplicated, late or out of order."""

from collections.abc import Iterable
from datetime import datetime

from django.db import transaction
from django.db.models import Case, DateTimeField, F, Value, When
from django.utils import timezone

from approvals.jobs.broker import enqueue_on_commit
from support_agent.integrations.shopify.models import OrderLink, ProductLink, SyncedResource

SYNC_TASKS: dict[type[SyncedResource], str] = {
    OrderLink: "support_agent.integrations.shopify.tasks.sync_order",
    ProductLink: "support_agent.integrations.shopify.tasks.sync_product",
}


@transaction.atomic
def request_sync(model: type[SyncedResource], pk: int) -> None:
    """Leaves an active lease intact: with two workers on an order, one could place a hold that the other released."""
    manager = model._default_manager
    manager.bulk_create([model(id=pk)], ignore_conflicts=True)
    manager.filter(pk=pk).update(cues=F("cues") + 1)
    if manager.filter(pk=pk, claim=None).update(due_at=timezone.now()):
        enqueue_on_commit(SYNC_TASKS[model], pk)


def request_order_sync_if_idle(pks: Iterable[int]) -> None:
    """Skips an order with `attempts > 0`, so that a failed sync keeps its backoff."""
    for pk in OrderLink.objects.filter(pk__in=pks, attempts=0).values_list("pk", flat=True):
        request_sync(OrderLink, pk)


def finish_sync(row: SyncedResource, next_sync_at: datetime | None) -> None:
    """Releases the lease. If a sync request incremented `cues` meanwhile, the row is due again immediately."""
    due_at = Case(When(cues=row.cues, then=Value(next_sync_at, DateTimeField())), default=Value(timezone.now()))
    type(row)._default_manager.filter(pk=row.pk, claim=row.claim).update(claim=None, attempts=0, due_at=due_at)
