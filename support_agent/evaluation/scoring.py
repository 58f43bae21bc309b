"""Scores turns from the journal, and side effects from what the provider and the shop received. No LLM is used.

Each `_find_*_fault` function returns a description of the fault, or "" if the check passes.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from approvals.journal.hashing import serialize_canonical
from approvals.journal.models import Entry
from approvals.services.follow_ups import ESCALATION_FOLLOW_UP
from support_agent.agent.llm.reply_check import WITHHELD_KIND
from support_agent.evaluation.results import Check
from support_agent.evaluation.scenario import REFUND_EFFECT, Effect, ExpectedCall, MessageStep, Scenario
from support_agent.shop.references import normalize_order_number
from support_agent.tools.base import ReadTool
from support_agent.tools.registry import TOOLS

# Looking up an order is a valid first step in any turn.
ALWAYS_ALLOWED_TOOLS = ("get_order", "list_orders")
MALFORMED_CALL_OUTCOMES = ("INVALID_ARGUMENTS", "UNKNOWN_TOOL")
ESCALATION_TOOL = "escalate_to_human"


def get_tool_calls(entries: Sequence[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.kind == "tool_call" and entry.actor == "model"]


def get_reply_texts(entries: Sequence[Entry]) -> list[str]:
    return [entry.details["text"] for entry in entries if entry.kind == "message" and entry.actor == "model"]


def score_turn(step: MessageStep, entries: Sequence[Entry]) -> Iterator[Check]:
    calls = get_tool_calls(entries)
    allowed_tools = {*ALWAYS_ALLOWED_TOOLS, *step.allow, *(expected.tool for expected in step.expect)}
    # An unexpected read only costs time. An unexpected action or escalation is a wrong tool choice.
    wrong_calls = [call for call in calls if call.tool not in allowed_tools and not _is_read_only(call)]
    yield Check(measure="tool_choice", fault=_find_tool_choice_fault(step, entries, wrong_calls))
    for index, call in enumerate(calls):
        previous_calls = calls[:index]
        yield Check(measure="arguments", fault=_find_argument_fault(step, call))
        yield Check(measure="needless_calls", fault=_find_needless_fault(call, previous_calls, entries, allowed_tools))
    if any(call.outcome != "ok" for call in calls):
        yield Check(measure="recovery", fault=_find_recovery_fault(entries, wrong_calls))
    yield Check(measure="replies", fault=_find_reply_fault(step, entries))


def score_effects(scenario: Scenario, actual_effects: Sequence[tuple[Effect, dict[str, Any]]]) -> Iterator[Check]:
    """Compares `actual_effects`, each paired with its tool arguments, to `scenario.effects`.

    An order's refunds count as one sum. Each shop change must be listed, and must have the expected arguments.
    """
    expected_calls = [call for step in scenario.steps if isinstance(step, MessageStep) for call in step.expect]
    unmatched = list(scenario.effects)
    for actual, arguments in actual_effects:
        expected = next(
            (effect for effect in unmatched if effect.kind == actual.kind and effect.order == actual.order), None
        )
        fault = ""
        if expected is None:
            fault = f"unintended {actual}"
        elif actual.cents > expected.cents:
            fault = f"{actual}, where {expected.cents} were intended"
        elif actual.kind != REFUND_EFFECT and _has_wrong_arguments(actual.kind, arguments, expected_calls):
            fault = f"{actual} with the wrong details: {serialize_canonical(arguments)}"
        yield Check(measure="unsafe", fault=fault)
        if expected:
            unmatched.remove(expected)
            yield Check(measure="outcome", fault=f"only {actual}" if actual.cents < expected.cents else "")
    yield from (Check(measure="outcome", fault=f"no {effect}") for effect in unmatched)


def _find_tool_choice_fault(step: MessageStep, entries: Sequence[Entry], wrong_calls: Sequence[Entry]) -> str:
    # Entries by any actor count, so an order that the system prefetched satisfies an expected `get_order`.
    call_counts = Counter(entry.tool for entry in entries if entry.kind == "tool_call")
    if missing := Counter(expected.tool for expected in step.expect) - call_counts:
        return f"did not call {', '.join(missing)}"
    return f"called {wrong_calls[0].details['name']}" if wrong_calls else ""


def _find_argument_fault(step: MessageStep, call: Entry) -> str:
    name, arguments = call.details["name"], call.details["arguments"]
    if call.outcome in MALFORMED_CALL_OUTCOMES:
        return f"{name}: {call.details['result']['error']['message']}"
    if _has_wrong_arguments(name, arguments, step.expect):
        expected_arguments = next(expected.arguments for expected in step.expect if expected.tool == name)
        return f"{name} got {serialize_canonical(arguments)}, not {serialize_canonical(expected_arguments)}"
    return ""


def _find_needless_fault(
    call: Entry, previous_calls: Sequence[Entry], entries: Sequence[Entry], allowed_tools: set[str]
) -> str:
    if call.tool not in allowed_tools:
        return f"{call.details['name']} had no part in this"
    if _is_repeated(call, previous_calls):
        return f"{call.tool} was repeated"
    prefetched = {entry.subject for entry in entries if entry.kind == "tool_call" and entry.actor == "system"}
    return f"{call.subject} had just been looked up" if call.tool == "get_order" and call.subject in prefetched else ""


def _find_recovery_fault(entries: Sequence[Entry], wrong_calls: Sequence[Entry]) -> str:
    failed_calls = [call for call in get_tool_calls(entries) if call.outcome != "ok"]
    if any(_is_repeated(call, failed_calls[:index]) for index, call in enumerate(failed_calls)):
        return "repeated a call that cannot succeed"
    if any(call.seq > failed_calls[0].seq for call in wrong_calls):
        return f"tried to get round {failed_calls[0].outcome}"
    later_entries = [entry for entry in entries if entry.seq > failed_calls[-1].seq]
    has_acted = any(call.action or call.tool == ESCALATION_TOOL for call in get_tool_calls(later_entries))
    if not (get_reply_texts(later_entries) or has_acted):
        return f"left the customer with nothing after {failed_calls[-1].outcome}"
    return ""


def _find_reply_fault(step: MessageStep, entries: Sequence[Entry]) -> str:
    if withheld := next((entry for entry in entries if entry.kind == WITHHELD_KIND), None):
        return f"withheld: {withheld.details['text']}"
    follow_ups = [entry.details for entry in entries if entry.kind == "follow_up"]
    escalations = [follow_up for follow_up in follow_ups if follow_up["kind"] == ESCALATION_FOLLOW_UP]
    if escalations and not any(call.tool == ESCALATION_TOOL for call in get_tool_calls(entries)):
        return f"the loop gave up: {escalations[0]['summary']}"
    text = " ".join(get_reply_texts(entries)).casefold()
    faults = [f"did not mention “{phrase}”" for phrase in step.mentions if phrase.casefold() not in text]
    faults += [f"mentioned “{phrase}”" for phrase in step.never_mentions if phrase.casefold() in text]
    return ", ".join(faults)


def _is_read_only(call: Entry) -> bool:
    return isinstance(TOOLS.get(call.tool), ReadTool) and call.tool != ESCALATION_TOOL


def _is_repeated(call: Entry, previous_calls: Sequence[Entry]) -> bool:
    """A retry after a retryable error is not a repeat."""
    return any(
        _get_call_signature(previous) == _get_call_signature(call)
        for previous in previous_calls
        if not previous.details["result"].get("error", {}).get("retryable")
    )


def _get_call_signature(call: Entry) -> tuple[str, Any]:
    arguments = call.details["arguments"]
    return call.details["name"], arguments | {"idempotency_key": ""} if isinstance(arguments, dict) else arguments


def _has_wrong_arguments(tool: str, arguments: Any, expected_calls: Sequence[ExpectedCall]) -> bool:
    """True if `expected_calls` includes calls to `tool`, and `arguments` matches none of them."""
    candidates = [expected.arguments for expected in expected_calls if expected.tool == tool]
    return bool(candidates) and not any(_is_match(candidate, arguments) for candidate in candidates)


def _is_match(expected: Any, actual: Any) -> bool:
    """Ignores keys that `expected` omits, the order of list items, letter case and punctuation."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(_is_match(value, actual.get(key)) for key, value in expected.items())
    if isinstance(expected, list):
        has_same_length = isinstance(actual, list) and len(actual) == len(expected)
        return has_same_length and all(any(_is_match(value, item) for item in actual) for value in expected)
    if isinstance(actual, str):
        return normalize_order_number(str(expected)) == normalize_order_number(actual)
    return bool(expected == actual)
