"""The protocols through which `approvals` calls application code. Handlers are registered by `Action.tool`."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from typing import Any, Protocol

from approvals.models import Action
from approvals.payloads import VerdictReport
from approvals.steps import Step, StepOutcome


class ReviewStage(StrEnum):
    PROPOSAL = "proposal"
    CONFIRMATION = "confirmation"
    RECHECK = "recheck"


@dataclass(frozen=True)
class Verdict:
    approvals_needed: int
    # The time from entering the next state to `expires_at`. None means that the action does not expire.
    expiry_timeout: timedelta | None
    report: VerdictReport


class Voter(Protocol):
    @property
    def pk(self) -> Any: ...

    @property
    def actor(self) -> str:
        """The value of `Entry.actor` for this user."""


class LockedSubject(Protocol):
    """The record that `Action.subject` names, locked until the transaction ends. No method may use the network."""

    def review_action(self, action: Action, stage: ReviewStage) -> Verdict:
        """Revalidates `action` and evaluates the rules. Raises `StaleAction` if it must not be executed."""

    def apply_step(self, action: Action, step: Step) -> None:
        """Updates local records after `step.progress` has advanced, in the same transaction."""


class ActionHandler(Protocol):
    """`refresh_subject`, `look_up_step` and `send_step` may use the network, and run outside any transaction."""

    def lock_subject(self, action: Action) -> LockedSubject: ...

    def get_denial_reason(self, action: Action, voter: Any) -> str:
        """Returns why `voter` is not eligible to decide on `action`, or an empty string."""

    def build_customer_message(self, action: Action, previous_state: str) -> str:
        """Returns the message for the transition from `previous_state` to `action.state`, or an empty string."""

    def refresh_subject(self, action: Action) -> list[dict[str, Any]]:
        """Reads the subject's external state before the first send, and returns the replies to journal."""

    def look_up_step(self, action: Action, step: Step) -> StepOutcome | None:
        """Returns the outcome of `step` if it can be determined without sending. None means that it should be sent."""

    def send_step(self, action: Action, step: Step) -> StepOutcome:
        """Executes `step` under its idempotency key."""


_handlers: dict[str, ActionHandler] = {}


def register_handler(tool: str, handler: ActionHandler) -> None:
    _handlers[tool] = handler


def get_handler(action: Action) -> ActionHandler:
    return _handlers[action.tool]
