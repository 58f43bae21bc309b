"""Leases on database rows. A row with `due_at <= now` is claimable.

Claiming stores a random fencing token in `claim`, and moves `due_at` forward by `LEASE_SECONDS`. A background thread
renews the lease. If the worker dies, the row becomes due again and a sweep enqueues it. If the worker only stalled, its
next write finds a different `claim` and is rejected.
"""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import Error, close_old_connections, models
from django.utils import timezone

from approvals.db import sql
from approvals.db.writes import claim_due_row

logger = logging.getLogger(__name__)

SWEEP_BATCH_SIZE = 500
MAX_RETRY_DELAY = timedelta(hours=1)
# Renewal stops after this long, so that a hung thread in a live process also loses its lease.
MAX_LEASE_HOLD_SECONDS = 30 * 60


class LeasedModel(models.Model):
    due_at = models.DateTimeField(null=True, editable=False)
    claim = models.UUIDField(null=True, editable=False)
    attempts = models.PositiveIntegerField(default=0, editable=False)

    class Meta:
        abstract = True


class LeaseLost(Exception):
    """The row's `claim` is no longer this worker's token, so the worker must not write to it."""


def build_due_index(name: str) -> models.Index:
    return models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name=name)


def list_due_ids(model: type[LeasedModel]) -> list[Any]:
    rows = model._default_manager.filter(due_at__lte=timezone.now()).order_by("due_at")
    return list(rows.values_list("pk", flat=True)[:SWEEP_BATCH_SIZE])


def compute_retry_time(attempts: int) -> datetime:
    base_delay = timedelta(seconds=min(2, settings.LEASE_SECONDS))
    exponent = min(max(attempts - 1, 0), 20)  # capped so that the product cannot overflow a timedelta
    return timezone.now() + min(base_delay * (1 << exponent), MAX_RETRY_DELAY)


@contextmanager
def acquire_lease[L: LeasedModel](model: type[L], pk: Any) -> Iterator[L | None]:
    """Yields the claimed row, or None if it is missing, not due or already leased. Renews the lease inside the block.

    `LeaseLost` ends the block without an error. Leaving the block does not release the lease: call `release_lease`.
    """
    claim = uuid.uuid4()
    if (row := claim_due_row(model, pk, claim, _compute_lease_end())) is None:
        yield None
        return
    _renewer.add_lease(claim, row)
    try:
        yield row
    except LeaseLost:
        logger.info("lost the lease on %s pk=%s", model.__name__, pk)
    finally:
        _renewer.remove_lease(claim)


def lock_leased_row[L: LeasedModel](row: L) -> L:
    """Locks and reloads `row`, or raises `LeaseLost`.

    A worker calls this before it writes in a transaction: the row lock keeps `claim` unchanged until the commit.
    """
    locked_row = sql.get_row(type(row), row.pk, lock=True)
    if row.claim is None or locked_row.claim != row.claim:
        raise LeaseLost
    return locked_row


def release_lease(row: LeasedModel, due_at: datetime | None, **changes: Any) -> bool:
    """Clears `claim` and sets the next `due_at`. Returns False, and writes nothing, if the lease was lost."""
    return sql.update_row(row, {"claim": None, "due_at": due_at, **changes}, claim=row.claim)


def _compute_lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)


class _LeaseRenewer:
    """Renews all the leases of this process from one daemon thread."""

    def __init__(self) -> None:
        self.leases: dict[uuid.UUID, tuple[type[LeasedModel], Any, float]] = {}
        self.lock = threading.Lock()
        self.thread: threading.Thread | None = None

    def add_lease(self, claim: uuid.UUID, row: LeasedModel) -> None:
        self.leases[claim] = (type(row), row.pk, time.monotonic())
        with self.lock:
            if self.thread is None or not self.thread.is_alive():  # threads do not survive a fork
                self.thread = threading.Thread(target=self.renew_forever, name="leases", daemon=True)
                self.thread.start()

    def remove_lease(self, claim: uuid.UUID) -> None:
        del self.leases[claim]

    def renew_forever(self) -> None:
        while True:
            interval = settings.LEASE_SECONDS / 4
            time.sleep(interval)
            for claim, (model, pk, acquired_at) in self.leases.copy().items():
                if not interval <= time.monotonic() - acquired_at < MAX_LEASE_HOLD_SECONDS:
                    continue
                try:
                    model._default_manager.filter(pk=pk, claim=claim).update(due_at=_compute_lease_end())
                except Error:
                    logger.warning("could not renew the lease on %s pk=%s", model.__name__, pk)
                close_old_connections()


_renewer = _LeaseRenewer()
