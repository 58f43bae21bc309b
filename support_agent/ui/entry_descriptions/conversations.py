"""Describes a conversation's entries: messages, notes, model calls and tool calls."""

import json

from approvals.journal.models import Entry
from approvals.states import State
from support_agent.ui.entry_descriptions.base import (
    Details,
    EntryDescriber,
    EntryDescription,
    build_staff_notes,
    get_entry_actor_label,
)

UNPUBLISHED_REPLY_HEADLINES = {
    "unsent": "The model answered after a person had taken over, so nothing was sent",
    "discarded": "The model's reply was cut off or broken, so none of it ran",
    "empty": "The model gave an empty reply",
}
MAX_RESULT_LENGTH = 200


def describe_message(entry: Entry, details: Details) -> EntryDescription:
    headline = {
        "customer": "The customer sent a photo" if details.get("photo") else "The customer wrote",
        "assistant": "The customer was shown the model's reply",
        "staff": f"{get_entry_actor_label(entry)} wrote to the customer",
    }.get(details["role"], "The customer was shown a notice")
    text = "" if details.get("photo") else details.get("text", "")
    return EntryDescription(headline, text, notes=build_staff_notes(entry) if details["role"] == "system" else [])


def describe_model_call(entry: Entry, details: Details) -> EntryDescription:
    if error := details.get("error"):
        return EntryDescription(f"The call to the model failed ({error['name']})", notes=[details["model"]])
    blocks = details.get("blocks", [])
    notes = [_format_usage(details)]
    if entry.outcome in UNPUBLISHED_REPLY_HEADLINES:  # no message entry follows, so only this one has the text
        text = "\n".join(block["text"] for block in blocks if block["type"] == "text")
        return EntryDescription(UNPUBLISHED_REPLY_HEADLINES[entry.outcome], text, "Never shown", notes)
    tools = ", ".join(block["name"] for block in blocks if block["type"] == "tool_use")
    return EntryDescription(f"The model asked for {tools}" if tools else "The model answered", notes=notes)


def _format_usage(details: Details) -> str:
    usage = details["usage"]  # omits zero counts
    input_tokens = sum(count for name, count in usage.items() if name.endswith("input_tokens"))
    summary = f"read {input_tokens:,} tokens and wrote {usage.get('output_tokens', 0):,}" if usage else "answered"
    return f"{details['model']} {summary} in {details['ms']:,} ms."


def describe_tool_call(entry: Entry, details: Details) -> EntryDescription:
    name = entry.tool or details.get("name", "an unknown tool")
    result = details.get("result", {})
    notes = [f"Asked: {json.dumps(details['arguments'], ensure_ascii=False)}"] if "arguments" in details else []
    notes += [f"Answered: {_format_tool_result(result)}"] if result else []
    if entry.outcome != "ok":
        return EntryDescription(f"The call to {name} was refused", notes=notes)
    headline = f"The model called {name}" if entry.actor == "model" else f"The system ran {name} for the model"
    return EntryDescription(headline, notes=notes)


def _format_tool_result(result: Details) -> str:
    if error := result.get("error"):
        return str(error["message"])
    if action := result.get("action"):
        return f"the request is {State(action['state']).label.lower()}."
    text = json.dumps(result, ensure_ascii=False)
    return text if len(text) <= MAX_RESULT_LENGTH else f"{text[:MAX_RESULT_LENGTH]}…"


def describe_withheld_reply(entry: Entry, details: Details) -> EntryDescription:
    notes = [finding["reason"] for finding in details.get("findings", [])]
    return EntryDescription("The model's reply was withheld", details.get("text", ""), "Never shown", notes)


def describe_note(entry: Entry, details: Details) -> EntryDescription:
    return EntryDescription(f"{get_entry_actor_label(entry)} left a note for staff", details.get("text", ""))


def describe_guidance(entry: Entry, details: Details) -> EntryDescription:
    return EntryDescription("The system told the model", details["text"])


CONVERSATION_DESCRIBERS: dict[str, EntryDescriber] = {
    "message": describe_message,
    "model_call": describe_model_call,
    "tool_call": describe_tool_call,
    "withheld": describe_withheld_reply,
    "note": describe_note,
    "guidance": describe_guidance,
}
