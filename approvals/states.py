"""The states of an action, and the transitions that `transition_action` permits."""

from django.db.models import TextChoices


class State(TextChoices):
    AWAITING_CUSTOMER = "awaiting_customer", "Waiting for the customer"
    AWAITING_APPROVAL = "awaiting_approval", "Waiting for a supervisor"
    APPROVED = "approved", "Approved"
    EXECUTING = "executing", "Being carried out"
    PENDING = "pending", "Accepted, not yet done"
    UNKNOWN = "unknown", "Being checked"
    SUCCEEDED = "succeeded", "Done"
    FAILED = "failed", "Failed"
    REJECTED = "rejected", "Declined"
    WITHDRAWN = "withdrawn", "Withdrawn"
    EXPIRED = "expired", "Expired"
    STALE = "stale", "Out of date"


UNSENT_STATES = frozenset({State.AWAITING_CUSTOMER, State.AWAITING_APPROVAL, State.APPROVED})
IN_PROGRESS_STATES = frozenset({State.EXECUTING, State.PENDING, State.UNKNOWN})
OPEN_STATES = UNSENT_STATES | IN_PROGRESS_STATES
# Confirmed and still open. An action in one of these states reserves its amount and its order lines.
RESERVING_STATES = OPEN_STATES - {State.AWAITING_CUSTOMER}
# Terminal, with no step sent.
DROPPED_STATES = frozenset({State.WITHDRAWN, State.EXPIRED, State.STALE})
COMPLETED_STATES = frozenset({State.SUCCEEDED, State.FAILED})

TRANSITIONS: dict[str, frozenset[State]] = {
    State.AWAITING_CUSTOMER: DROPPED_STATES | {State.AWAITING_APPROVAL, State.APPROVED},
    State.AWAITING_APPROVAL: DROPPED_STATES | {State.APPROVED, State.REJECTED},
    State.APPROVED: DROPPED_STATES | {State.AWAITING_APPROVAL, State.EXECUTING},
    State.EXECUTING: COMPLETED_STATES | {State.PENDING, State.UNKNOWN},
    State.PENDING: COMPLETED_STATES | {State.EXECUTING, State.UNKNOWN},
    State.UNKNOWN: COMPLETED_STATES | {State.EXECUTING, State.PENDING},
    State.SUCCEEDED: frozenset({State.FAILED}),  # a bank can return a refund after it has succeeded
}
