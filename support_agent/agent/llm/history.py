"""Builds the model's message history from journal entries.

The history is append-only, because the API rejects a thinking block if anything before it has changed.
"""

import json
from collections.abc import Sequence
from html import escape
from typing import Any

from approvals.journal.models import Entry
from approvals.states import State

type Block = dict[str, Any]

HISTORY_ENTRY_KINDS = ("message", "model_call", "tool_call", "action", "guidance")
KEPT_OUTCOME = "kept"  # a model call whose reply is part of the history
UNBOUND_OUTCOME = "unbound"  # a model call that the API rejected because of the thinking blocks before it
THINKING_BLOCK_TYPES = ("thinking", "redacted_thinking")


def build_model_messages(entries: Sequence[Entry]) -> list[dict[str, Any]]:
    """An entry that was appended during a model call is placed after that call's reply and tool results."""
    messages: list[dict[str, Any]] = []
    tool_results: list[Block] = []
    pending_blocks: list[tuple[int, Block]] = []  # with their `seq`; no model call has seen them yet
    unbound_seq = max((entry.seq for entry in entries if entry.outcome == UNBOUND_OUTCOME), default=0)
    for entry in entries:
        if entry.kind == "model_call":
            if entry.outcome == KEPT_OUTCOME:
                seen_seq = entry.details["seen"]
                seen_blocks = [block for seq, block in pending_blocks if seq <= seen_seq]
                reply_blocks = [
                    block
                    for block in entry.details["blocks"]
                    if entry.seq > unbound_seq or block["type"] not in THINKING_BLOCK_TYPES
                ]
                messages.append({"role": "user", "content": tool_results + seen_blocks})
                messages.append({"role": "assistant", "content": reply_blocks})
                tool_results = []
                pending_blocks = [(seq, block) for seq, block in pending_blocks if seq > seen_seq]
        elif entry.kind == "tool_call" and "tool_use_id" in entry.details:
            tool_results.append(_build_tool_result(entry))
        elif text := _format_entry(entry):
            pending_blocks.append((entry.seq, {"type": "text", "text": text}))
    return [*messages, {"role": "user", "content": tool_results + [block for _, block in pending_blocks]}]


def _build_tool_result(entry: Entry) -> Block:
    result = entry.details["result"]
    block = {"type": "tool_result", "tool_use_id": entry.details["tool_use_id"], "content": _serialize_result(result)}
    return block if result["ok"] else block | {"is_error": True}


def _format_entry(entry: Entry) -> str:
    """Returns tagged text, or "" if the model does not see `entry`. Text is escaped to prevent tag injection."""
    details = entry.details
    text = escape(details.get("text", ""), quote=False)
    match entry.kind, details.get("role"):
        case "message", "customer":
            return f'<customer at="{entry.at:%Y-%m-%dT%H:%MZ}">{text}</customer>'
        case "message", "staff":
            return f"<staff>{text}</staff>"
        case "message", "system":
            return f"<notice>The customer was shown: {text}</notice>"
        case "guidance", _:
            return f"<notice>{text}</notice>"
        case "tool_call", _:
            return f'<lookup tool="{entry.tool}">{_serialize_result(details["result"])}</lookup>'
        case "action", _ if entry.actor != "model" and entry.outcome != State.EXECUTING:
            if "preview" in details:
                text = f"A card to confirm: {escape(details['preview']['summary'], quote=False)}"
            suffix = f" The customer was shown: {text}" if text else ""
            return f"<notice>Request {entry.action} ({entry.tool}) is now {entry.outcome}.{suffix}</notice>"
    return ""


def _serialize_result(result: dict[str, Any]) -> str:
    return json.dumps(result, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
