"""The steps of `Action.plan`. The list is fixed at creation; each step has its own status and idempotency key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any
from uuid import UUID

from approvals.states import State


class StepStatus(StrEnum):
    """Ordered. A status only advances, so a late or duplicate outcome cannot overwrite a newer one."""

    WAITING = "waiting"
    SENT = "sent"  # committed before the request is sent, so the external effect may or may not exist
    MANUAL = "by_hand"
    PENDING = "pending"
    SUCCEEDED = "succeeded"
    FAILED = "failed"

    def is_later_than(self, other: str) -> bool:
        statuses: list[str] = list(StepStatus)
        return statuses.index(self) > statuses.index(other)


@dataclass(frozen=True)
class Step:
    kind: str
    label: str
    cents: int = 0
    # Opaque here. The handler's package defines the keys for each `kind`.
    terms: Mapping[str, object] = field(default_factory=dict)
    # Later steps wait until a blocking step has succeeded, and never run if it fails.
    blocking: bool = False
    index: int = 0
    progress: str = StepStatus.WAITING
    by_hand: bool = False
    reference: str = ""
    problem: str = ""

    def get_idempotency_key(self, action_id: UUID) -> str:
        return f"{action_id}:{self.index}"


@dataclass(frozen=True)
class StepOutcome:
    """A step's status as reported by an external system or by staff. `SENT` means that the result is unknown."""

    status: StepStatus
    reference: str = ""
    problem: str = ""
    # Journaled permanently, so it must contain no personal data.
    reply: dict[str, Any] = field(default_factory=dict)


def get_reachable_steps(steps: Sequence[Step]) -> Sequence[Step]:
    """Returns `steps` up to and including the first blocking step that has not succeeded."""
    for step in steps:
        if step.blocking and step.progress != StepStatus.SUCCEEDED:
            return steps[: step.index + 1]
    return steps


def get_runnable_steps(steps: Sequence[Step]) -> list[Step]:
    return [
        step
        for step in get_reachable_steps(steps)
        if step.progress in (StepStatus.WAITING, StepStatus.SENT, StepStatus.PENDING)
    ]


def derive_action_state(steps: Sequence[Step]) -> State:
    """The first matching status decides, so an action is `FAILED` only when no reachable step is unfinished."""
    statuses = {step.progress for step in get_reachable_steps(steps)}
    for status, state in (
        (StepStatus.SENT, State.UNKNOWN),
        (StepStatus.WAITING, State.EXECUTING),
        (StepStatus.MANUAL, State.PENDING),
        (StepStatus.PENDING, State.PENDING),
        (StepStatus.FAILED, State.FAILED),
    ):
        if status in statuses:
            return state
    return State.SUCCEEDED
