from typing import Annotated

from pydantic import Field

from support_agent.core.schemas import Schema, Text
from support_agent.knowledge.search import search_passages
from support_agent.tools.base import Caller, ReadTool
from support_agent.tools.payloads import PassageDetails, SearchPolicyResult
from support_agent.tools.registry import register


@register
class SearchPolicy(ReadTool):
    name = "search_policy"
    activity = "Reading the shop's policy"
    description = (
        "Searches the shop's written policy by keyword. Use it for any general question on returns, shipping, "
        "warranties and the like, then quote the passage and name its source. Do not use it for facts about an order."
    )

    class Args(Schema):
        query: Annotated[Text, Field(description="Two to five keywords, in the language of the shop's policy.")]

    def run(self, caller: Caller, args: Args) -> SearchPolicyResult:
        passages = [
            PassageDetails(source=passage.source, revision=passage.revision, text=passage.text)
            for passage in search_passages(args.query)
        ]
        if passages:
            return {"passages": passages}
        return {"passages": [], "suggested_action": "Say that the policy does not cover this, and offer a person."}
