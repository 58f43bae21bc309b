class Conflict(Exception):
    """The operation does not apply to the action's current state or digest.

    The message may be shown to a customer. `staff_message` also names the voters, and is for staff only.
    """

    def __init__(self, message: str, *decisions: str) -> None:
        super().__init__(message)
        self.staff_message = " ".join([message, *(f"{decision}." for decision in decisions)])


class NotAllowed(Exception):
    """The user is not eligible to decide on this action."""


class StaleAction(Exception):
    """The subject has changed since the preview, or the rules now deny the action. The customer reads the message."""

    def __init__(self, explanation: str, *, needs_escalation: bool = False) -> None:
        super().__init__(explanation)
        self.needs_escalation = needs_escalation


class ServiceUnavailable(Exception):
    """A read from an external system failed. No write was sent, and the job is retried with backoff."""
