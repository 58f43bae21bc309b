from typing import Annotated

from pydantic import Field

from support_agent.core.schemas import Schema, Text
from support_agent.tools.base import Caller, ReadTool
from support_agent.tools.payloads import EscalateToHumanResult
from support_agent.tools.registry import register


@register
class EscalateToHuman(ReadTool):
    """Writes nothing itself: the turn loop escalates the conversation when this call succeeds."""

    name = "escalate_to_human"
    activity = "Calling a person"
    description = (
        "Asks a member of staff to join the chat. Use it when the customer wants a person, or needs something that no "
        "tool can do. Do not use it for a request that only needs approval: supervisors see those anyway."
    )

    class Args(Schema):
        summary: Annotated[Text, Field(description="For staff: what the customer needs and what has been tried.")]

    def run(self, caller: Caller, args: Args) -> EscalateToHumanResult:
        return {"handoff": "A person has been called, and the customer is told when to expect them. Keep helping."}
