"""Turns a tool call into an action that awaits the customer's confirmation. Nothing here executes an action."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, cast

from approvals.db import sql
from approvals.handlers import ReviewStage
from approvals.models import Action, Origin
from approvals.payloads import VerdictReport
from approvals.services.proposals import create_action
from support_agent.policy.assessment import assess_action
from support_agent.policy.engine import Finding
from support_agent.shop.ledger import Ledger
from support_agent.tools.base import ActionTool, Caller, OrderArgs, ToolError
from support_agent.tools.handlers import compute_fingerprint
from support_agent.tools.payloads import OrderPreview

MAX_ACTIONS_PER_ORDER = 100
MAX_REQUEST_KEYS = 50
DEFAULT_SUGGESTED_ACTION = "Tell the customer why, and offer a person. Do not try another way."
SUGGESTED_ACTIONS = {
    "REFUND_WINDOW_CLOSED": "Tell the customer. You may offer to ask a supervisor for store credit, or offer a person.",
}


class RuleDenied(ToolError):
    """A rule denied the proposal. `report` is the verdict to journal."""

    def __init__(self, denial: Finding, order_id: str, report: VerdictReport) -> None:
        super().__init__(denial.code, denial.reason, SUGGESTED_ACTIONS.get(denial.code, DEFAULT_SUGGESTED_ACTION))
        self.order_id = order_id
        self.report = report


def propose_action(
    tool: ActionTool, args: OrderArgs, caller: Caller, *, actor: str = "model", **action_fields: Any
) -> Action:
    """Call inside a transaction. `action_fields` may set `origin`, `parent`, `raised_by` and `asked_at`."""
    ledger = Ledger.from_order(caller.order(args.order_id, lock=True))
    arguments = args.model_dump(mode="json") | {"order_id": ledger.order.number}
    keys = [compute_fingerprint(key)] if (key := arguments.get("idempotency_key")) else []
    is_from_model = action_fields.get("origin", Origin.MODEL) == Origin.MODEL
    if is_from_model and (existing := _reuse_existing_action(tool, arguments, keys, ledger, caller)):
        return existing
    if is_from_model and len(ledger.actions) >= MAX_ACTIONS_PER_ORDER:
        raise ToolError("TOO_MANY_REQUESTS", "This order has had too many requests.", "Call escalate_to_human.")

    preview = tool.preview(ledger, args)
    stored_preview = {
        name: value for name, value in asdict(preview).items() if value and name not in ("steps", "amount_cents")
    }
    stored_preview["basis"] = compute_fingerprint(preview.basis)
    stored_preview["outside_cents"] = sum(payment.external_cents for payment in ledger.payments)
    action = Action(
        tool=tool.name,
        owner=caller.customer_id,
        subject=ledger.order.number,
        chain=caller.chain,
        category=arguments.get("reason", ""),
        amount_cents=preview.amount_cents,
        currency=ledger.order.currency,
        arguments=arguments,
        preview=cast(OrderPreview, stored_preview),
        request_keys=keys,
        **action_fields,
    )
    assessment = assess_action(action, preview.steps, ledger, ReviewStage.PROPOSAL, final_sale=preview.final_sale)
    # A received return always creates its refund action. If a rule denies it, it becomes stale at confirmation.
    if (denial := assessment.denial) and action.origin != Origin.RETURN_REFUND:
        raise RuleDenied(denial, action.subject, assessment.verdict.report)
    return create_action(action, preview.steps, assessment.verdict, actor=actor)


def omit_idempotency_key(arguments: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if name != "idempotency_key"}


def _reuse_existing_action(
    tool: ActionTool, arguments: dict[str, Any], keys: list[str], ledger: Ledger, caller: Caller
) -> Action | None:
    """Returns the customer's action that has one of `keys`, or else an open one with the same `arguments`.

    The model's `idempotency_key` only deduplicates its own calls. It is never sent to the provider.
    """
    customer_actions = [action for action in ledger.actions if action.owner == caller.customer_id]
    equivalent_actions = [
        action
        for action in customer_actions
        if action.tool == tool.name and omit_idempotency_key(action.arguments) == omit_idempotency_key(arguments)
    ]
    key_match = next((action for action in customer_actions if set(keys) & set(action.request_keys)), None)
    if key_match and key_match not in equivalent_actions:
        message = "That idempotency_key was already used on this order for a different request."
        raise ToolError("KEY_REUSED", message, "If the customer really wants a second request, use a new key.")
    existing = key_match or next((action for action in equivalent_actions if action.is_open), None)
    if existing and existing.is_open:
        # Move it to the caller's conversation, so that its updates appear where the customer last asked.
        request_keys = sorted({*existing.request_keys, *keys})[:MAX_REQUEST_KEYS]
        sql.update_row(existing, {"chain": caller.chain, "request_keys": request_keys})
    return existing
