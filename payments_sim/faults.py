"""The faults that can be injected into a refund request, and the selection of one for each request."""

import random
from enum import StrEnum
from typing import NamedTuple

from payments_sim.ledger import StatusSchedule
from payments_sim.store import Store

DEFAULT_DELAY_SECONDS = 1
DEFAULT_PENDING_SECONDS = 60 * 60
LATE_FAILURE_SECONDS = 3 * 24 * 60 * 60


class FaultKind(StrEnum):
    DELAY = "delay"
    SLOW_START = "slow_start"
    UNREACHABLE = "unreachable"
    LOST_ANSWER = "lost_answer"
    EXPIRED_KEY = "expired_key"
    CACHED_500 = "cached_500"
    PAID_500 = "paid_500"
    CONFLICT = "conflict"
    RATE_LIMIT = "rate_limit"
    DECLINE = "decline"
    PENDING = "pending"
    LATE_FAILURE = "late_failure"


class Fault(NamedTuple):
    kind: FaultKind | None = None
    seconds: float | None = None

    @property
    def delay_seconds(self) -> float:
        return DEFAULT_DELAY_SECONDS if self.seconds is None else self.seconds

    @property
    def status_schedule(self) -> StatusSchedule:
        if self.kind is FaultKind.PENDING:
            pending_seconds = DEFAULT_PENDING_SECONDS if self.seconds is None else self.seconds
            return StatusSchedule("pending", "succeeded", pending_seconds)
        if self.kind is FaultKind.LATE_FAILURE:
            return StatusSchedule("succeeded", "failed", LATE_FAILURE_SECONDS)
        return StatusSchedule()


def pop_next_fault(store: Store, charge_id: str) -> Fault:
    """Dequeue the charge's oldest fault. If none is queued, draw one at random under the `chaos` setting."""
    if queued := store.fetch_one("SELECT * FROM faults WHERE charge = ? ORDER BY seq LIMIT 1", charge_id):
        store.execute("DELETE FROM faults WHERE seq = ?", queued["seq"])
        return Fault(FaultKind(queued["kind"]), queued["seconds"])
    if chaos := store.get_setting("chaos"):
        # Each draw is seeded with the stored `draws` counter, so the sequence continues after a restart.
        rng = random.Random(f"{chaos['seed']}/{chaos['draws']}")
        store.set_setting("chaos", chaos | {"draws": chaos["draws"] + 1})
        if rng.random() < chaos["rate"]:
            return Fault(FaultKind(rng.choice(chaos["kinds"])))
    return Fault()
