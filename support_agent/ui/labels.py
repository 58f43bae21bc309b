"""Display labels for stored identifiers. An unknown tool, kind or argument falls back to `humanize_name`."""

from approvals.services.follow_ups import (
    ESCALATION_FOLLOW_UP,
    FAILED_STEP_FOLLOW_UP,
    MANUAL_STEP_FOLLOW_UP,
    STUCK_ACTION_FOLLOW_UP,
)
from support_agent.agent.llm.reply_check import WITHHELD_KIND
from support_agent.tools.base import ActionTool
from support_agent.tools.changes import RETURN_FOLLOW_UP
from support_agent.tools.registry import TOOLS

ACTOR_LABELS = {
    "customer": "The customer",
    "model": "The model",
    "system": "The system",
    "worker": "A worker",
    "provider": "The provider",
    "command": "An operator",
    "anonymous": "Someone",
}
FOLLOW_UP_LABELS = {
    ESCALATION_FOLLOW_UP: "Needs a person",
    MANUAL_STEP_FOLLOW_UP: "To do by hand",
    FAILED_STEP_FOLLOW_UP: "Failed",
    STUCK_ACTION_FOLLOW_UP: "No clear answer",
    WITHHELD_KIND: "Reply withheld",
    RETURN_FOLLOW_UP: "Return to receive",
    "reconcile": "Records differ",
}
ARGUMENT_LABELS = {"sku": "Item", "new_sku": "Replacement", "line1": "Address line 1", "line2": "Address line 2"}


def humanize_name(name: str) -> str:
    return name.replace("_", " ").capitalize()


def get_actor_label(actor: str) -> str:
    return ACTOR_LABELS.get(actor) or actor.removeprefix("staff:")


def get_argument_label(name: str) -> str:
    return ARGUMENT_LABELS.get(name) or humanize_name(name)


def get_follow_up_label(kind: str) -> str:
    return FOLLOW_UP_LABELS.get(kind) or humanize_name(kind)


def get_tool_labels() -> dict[str, str]:
    return {name: tool.title for name, tool in TOOLS.items() if isinstance(tool, ActionTool)}


def get_tool_label(name: str) -> str:
    return get_tool_labels().get(name) or humanize_name(name)
