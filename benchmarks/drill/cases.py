"""The drill's cases: a request, the decisions and provider faults that follow, and the expected state. Seeded."""

import random
from dataclasses import dataclass, field

# These kinds must end in a payout.
PAID_KIND_WEIGHTS = {"automatic": 45, "approved": 35, "two_supervisors": 8, "cancellation": 12}
# These kinds must pay nothing, and end in the given state.
UNPAID_KIND_STATES = {
    "unconfirmed": "awaiting_customer",
    "undecided": "awaiting_approval",
    "one_of_two": "awaiting_approval",
    "rejected": "rejected",
    "declined": "failed",
    "fails_late": "failed",
}
# An approval races one of these decisions, which leaves the given state if it commits first.
RACE_STATES = {"reject": "rejected", "withdraw": "withdrawn"}

FAULTS = [
    "delay", "slow_start", "unreachable", "lost_answer", "expired_key",
    "cached_500", "paid_500", "conflict", "rate_limit", "pending",
]  # fmt: skip
FAULT_RATE = 0.4
OTHER_CASES_PER_REFUND = 0.25


@dataclass
class DrillCase:
    number: str
    kind: str
    # One refund is requested for each amount, each from its own charge.
    amounts: list[int]
    faults: list[str]
    expected_state: str = "succeeded"
    action_id: str | None = None
    charges: list[str] = field(default_factory=list)

    @property
    def is_authorized(self):
        return self.expected_state in ("succeeded", "failed")


def generate_cases(refund_count, seed):
    rng = random.Random(seed)
    other_kinds = [*UNPAID_KIND_STATES, *RACE_STATES, *RACE_STATES]
    kinds = rng.choices(list(PAID_KIND_WEIGHTS), list(PAID_KIND_WEIGHTS.values()), k=refund_count)
    kinds += [
        other_kinds[index % len(other_kinds)]
        for index in range(max(int(refund_count * OTHER_CASES_PER_REFUND), len(other_kinds)))
    ]
    rng.shuffle(kinds)
    return [
        DrillCase(
            f"D-{index}",
            kind,
            _choose_amounts(kind, rng),
            _choose_faults(kind, rng),
            UNPAID_KIND_STATES.get(kind, "succeeded"),
        )
        for index, kind in enumerate(kinds, 1)
    ]


def _choose_amounts(kind, rng):
    if kind == "automatic":  # small, so that the day's limit on unreviewed refunds is not reached
        return [rng.randint(50, 150)]
    if kind in ("two_supervisors", "one_of_two"):
        return [rng.randint(1_001_00, 2_000_00)]
    return [rng.randint(5_00, 400_00) for _ in range(2 if kind == "cancellation" else 1)]


def _choose_faults(kind, rng):
    if kind == "declined":
        return ["decline"] * 20  # enough for every retry after a worker is killed
    if kind == "fails_late":
        return ["late_failure"]
    return rng.choices(FAULTS, k=rng.choice([1, 1, 2])) if rng.random() < FAULT_RATE else []
