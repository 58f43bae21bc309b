"""Builds the current system prompt and tool schemas, and pins them to a conversation."""

import hashlib
import json
from importlib.resources import files
from typing import Any

import anthropic

from approvals.db import sql
from support_agent.agent.models import Conversation, Prompt
from support_agent.agent.selectors.conversations import is_prompt_stored
from support_agent.tools.registry import get_offered_tools

_prompt_cache: dict[tuple[object, ...], Prompt] = {}


def get_conversation_prompt(conversation: Conversation) -> Prompt:
    current_prompt = get_current_prompt()
    if conversation.prompt_id in (None, current_prompt.digest):
        return current_prompt
    return sql.get_row(Prompt, conversation.prompt_id)


def pin_prompt(conversation: Conversation, prompt: Prompt) -> None:
    """Call in the transaction that stores the conversation's first model call."""
    if not is_prompt_stored(prompt.digest):
        Prompt.objects.get_or_create(pk=prompt.digest, defaults={"system": prompt.system, "tools": prompt.tools})
    sql.update_row(conversation, {"prompt_id": prompt.digest})


def get_current_prompt() -> Prompt:
    tools = tuple(get_offered_tools().values())
    if tools not in _prompt_cache:
        system_prompt = files(__package__).joinpath("system_prompt.md").read_text("utf-8")
        tool_schemas = json.dumps([_build_tool_schema(tool) for tool in tools])
        digest = hashlib.sha256((system_prompt + tool_schemas).encode()).hexdigest()[:32]
        _prompt_cache[tools] = Prompt(digest, system_prompt, tool_schemas)
    return _prompt_cache[tools]


def _build_tool_schema(tool: Any) -> dict[str, Any]:
    """Strict mode supports no bounds, so the SDK moves them into descriptions. `tool.Args` enforces them."""
    input_schema = anthropic.transform_schema(tool.Args)
    return {"name": tool.name, "description": tool.description, "input_schema": input_schema, "strict": True}
