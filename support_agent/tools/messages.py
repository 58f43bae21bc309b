"""Customer messages for an action's state changes. They are rendered from the record, never written by the model."""

from approvals.models import Action
from approvals.states import State
from approvals.steps import StepStatus
from support_agent.core.money import format_money
from support_agent.shop.steps import REFUND_STEP, SHOP_STEP
from support_agent.tools.base import ActionTool

FOLLOW_UP_MESSAGE = "The team has been told and will follow up here."
STATE_DESCRIPTIONS: dict[str, str] = {
    State.AWAITING_CUSTOMER: "waiting for you to press Confirm",
    State.AWAITING_APPROVAL: "waiting for a supervisor",
    State.APPROVED: "approved, and not yet carried out",
    State.EXECUTING: "being carried out",
    State.PENDING: "accepted, and not yet finished",
    State.UNKNOWN: "sent, and we are checking that it went through",
    State.SUCCEEDED: "done",
    State.FAILED: "could not be completed",
    State.REJECTED: "declined",
    State.WITHDRAWN: "withdrawn",
    State.EXPIRED: "expired, with nothing changed",
    State.STALE: "out of date, with nothing changed",
}


def build_customer_message(tool: ActionTool, action: Action, previous_state: str) -> str:
    description = describe_action(tool, action)
    match action.state:
        case State.AWAITING_APPROVAL if previous_state == State.APPROVED:
            return f"Your {description} needs another look from a supervisor before it goes ahead."
        case State.AWAITING_APPROVAL:
            return f"Your {description} is waiting for a supervisor. You can keep chatting meanwhile."
        case State.PENDING if any(step.progress == StepStatus.MANUAL for step in action.steps):
            return f"Your {description} is approved, but not finished: the team has to complete it by hand."
        case State.PENDING:
            return f"Your {description} has been accepted and is being processed. It is not finished yet."
        case State.SUCCEEDED:
            return tool.receipt(action)
        case State.FAILED:
            return _build_failure_message(action, description, previous_state)
        case State.REJECTED:
            return f"A supervisor declined your {description}. Reason: {action.explanation}"
        case State.WITHDRAWN:
            return f"Your {description} was withdrawn. Nothing was changed."
        case State.EXPIRED if previous_state == State.AWAITING_CUSTOMER:
            return f"Your {description} was not confirmed in time, so nothing was changed. You can ask again."
        case State.EXPIRED:
            return f"Sorry, your {description} was not dealt with in time, and nothing was changed. {FOLLOW_UP_MESSAGE}"
        case State.STALE:
            return f"Your {description} did not go ahead. {action.explanation}"
    return ""


def describe_action(tool: ActionTool, action: Action) -> str:
    amount = f" ({format_money(action.amount_cents, action.currency)})" if action.amount_cents > 0 else ""
    return f"{tool.title.lower()} request{amount} for order {action.subject}"


def describe_refunds(action: Action) -> str:
    """Returns a sentence about the succeeded refund steps, or "" if there are none."""
    refund_steps = [step for step in action.steps if step.kind == REFUND_STEP and step.progress == StepStatus.SUCCEEDED]
    if not refund_steps:
        return ""
    amount = format_money(sum(step.cents for step in refund_steps), action.currency)
    if any(step.by_hand for step in refund_steps):
        return f"The team has settled your refund of {amount}."
    references = ", ".join(step.reference for step in refund_steps)
    return f"{amount} has been refunded to your original payment method. Reference: {references}."


def _build_failure_message(action: Action, description: str, previous_state: str) -> str:
    sentences = [f"Your {description} could not be completed."]
    if previous_state == State.SUCCEEDED:
        sentences = [f"Correction: we told you that your {description} was done, but the payment has since failed."]
    if any(step.kind == SHOP_STEP and step.progress == StepStatus.SUCCEEDED for step in action.steps):
        sentences.append("The change to the order itself was made.")
    sentences += [describe_refunds(action), action.explanation, FOLLOW_UP_MESSAGE]
    return " ".join(filter(None, sentences))
