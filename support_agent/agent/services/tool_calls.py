"""Runs one tool call: validates it against the currently registered tool, and journals its arguments and result."""

import logging
from collections.abc import Callable, Mapping
from typing import Any

from django.db import OperationalError, connection
from pydantic import ValidationError

from approvals.journal.models import Entry
from approvals.journal.services import journal_savepoint
from support_agent.agent.models import Conversation
from support_agent.core.schemas import format_validation_error
from support_agent.tools.base import ActionTool, Caller, OrderArgs, ToolError
from support_agent.tools.payloads import ActionResult, ProposedAction
from support_agent.tools.registry import TOOLS, get_offered_tools
from support_agent.tools.services.proposals import RuleDenied, propose_action

logger = logging.getLogger(__name__)


def run_tool_call(conversation: Conversation, tool_use: dict[str, Any]) -> Entry:
    """Call inside the transaction that stores the model's reply, so that every stored call has a result."""
    name, arguments = tool_use["name"], tool_use["input"]
    data: dict[str, Any] = {"tool_use_id": tool_use["id"]}
    labels: dict[str, Any] = {"tool": name if name in TOOLS else "", "outcome": "ok"}
    result: Mapping[str, Any]
    try:
        result = {"ok": True, **_call_with_one_retry(lambda: _invoke_tool(conversation, name, arguments, labels))}
    except ToolError as error:
        result = error.to_result()
        labels["outcome"] = error.code
        if isinstance(error, RuleDenied):
            labels["subject"] = error.order_id
            conversation.record_entry("verdict", actor="system", data=error.report, **labels | {"outcome": "deny"})
    content = {"name": name, "arguments": arguments, "result": result}
    return conversation.record_entry("tool_call", actor="model", data=data, content=content, **labels)


def _call_with_one_retry(call: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any]:
    try:
        return call()
    except ToolError as error:
        if not error.retryable:
            raise
    return call()


def _invoke_tool(conversation: Conversation, name: str, arguments: Any, labels: dict[str, Any]) -> Mapping[str, Any]:
    """Adds the `subject` of the call, and any `action`, to `labels`. Every failure is raised as a `ToolError`."""
    if (tool := get_offered_tools().get(name)) is None:
        raise ToolError("UNKNOWN_TOOL", "There is no such tool.", f"Use one of: {', '.join(get_offered_tools())}.")
    try:
        args = tool.Args.model_validate(arguments)
    except ValidationError as error:
        message = format_validation_error(error)
        raise ToolError("INVALID_ARGUMENTS", message, "Correct the arguments, or ask the customer.") from error
    caller = Caller(conversation.customer_id, conversation.pk, conversation.is_guest)
    try:
        with journal_savepoint():
            if isinstance(tool, ActionTool):
                assert isinstance(args, OrderArgs)
                action = propose_action(tool, args, caller)
                labels |= {"action": action.pk, "subject": action.subject}
                return ActionResult(
                    action=ProposedAction(
                        id=str(action.pk),
                        state=action.state,
                        amount_cents=action.amount_cents,
                        needs_supervisor=action.approvals_needed > 0,
                    )
                )
            with connection.execute_wrapper(_reject_writes):
                result = tool.run(caller, args)
    except ToolError:
        raise
    except OperationalError as error:  # such as a deadlock
        raise ToolError("TEMPORARILY_UNAVAILABLE", "The records are busy.", "Try once more.", retryable=True) from error
    except Exception as error:
        logger.exception("tool %s failed", name)
        message = "This tool failed. Nothing was changed."
        raise ToolError("INTERNAL_ERROR", message, "Call escalate_to_human.") from error
    labels["subject"] = result.get("order", {}).get("order_id", "")
    return result


def _reject_writes(execute: Callable[..., Any], statement: str, *args: Any) -> Any:
    if not statement.lstrip("( \n").upper().startswith("SELECT"):
        raise RuntimeError("a ReadTool may not write; make it an ActionTool")
    return execute(statement, *args)
