"""Implements the `ActionHandler` and `LockedSubject` protocols of `approvals` for an `ActionTool`."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from approvals.db import sql
from approvals.exceptions import StaleAction
from approvals.handlers import ReviewStage, Verdict
from approvals.models import Action, Origin
from approvals.steps import Step, StepStatus
from support_agent.policy.assessment import assess_action
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Customer, Order
from support_agent.shop.selectors.orders import lock_order
from support_agent.shop.services.refunds import record_refund
from support_agent.shop.services.steps import look_up_step, refresh_order, send_step
from support_agent.shop.steps import REFUND_STEP, get_refund_terms, holds_order
from support_agent.staff.models import User
from support_agent.tools.base import ActionTool, Preview, ToolError
from support_agent.tools.messages import build_customer_message
from support_agent.tools.payloads import get_order_preview


def compute_fingerprint(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class ToolHandler:
    tool: ActionTool

    refresh_subject = staticmethod(refresh_order)
    look_up_step = staticmethod(look_up_step)
    send_step = staticmethod(send_step)

    def lock_subject(self, action: Action) -> LockedOrder:
        return LockedOrder(self.tool, lock_order(action.subject))

    def build_customer_message(self, action: Action, previous: str) -> str:
        return build_customer_message(self.tool, action, previous)

    def get_denial_reason(self, action: Action, voter: User) -> str:
        if not voter.can_approve:
            return "Only a supervisor can decide on a request."
        voter_emails = [name.lower() for name in (voter.email, voter.username) if "@" in name]
        if voter_emails and sql.get_row(Customer, action.owner).email in voter_emails:
            return "Nobody decides on their own order."
        return ""


@dataclass(frozen=True)
class LockedOrder:
    tool: ActionTool
    order: Order

    def review_action(self, action: Action, stage: ReviewStage) -> Verdict:
        ledger = Ledger.from_order(self.order)
        try:
            preview = self._recompute_preview(action, ledger)
            other_actions_ledger = ledger.exclude_action(action)
            self._check_payments(action, other_actions_ledger)
            assessment = assess_action(action, action.steps, other_actions_ledger, stage, final_sale=preview.final_sale)
            if assessment.denial:
                raise StaleAction(assessment.denial.reason)
        except StaleAction as error:
            # The customer cannot resolve these two cases: returned goods that have not been refunded, and a confirmed
            # change that the order may ship without, for example to the wrong address.
            is_confirmed_hold = action.confirmed_at is not None and any(holds_order(step) for step in action.steps)
            error.needs_escalation = action.origin == Origin.RETURN_REFUND or is_confirmed_hold
            raise
        return assessment.verdict

    def apply_step(self, action: Action, step: Step) -> None:
        if step.kind == REFUND_STEP:
            record_refund(action, step)
        elif step.progress == StepStatus.SUCCEEDED:
            self.tool.on_shop_done(self.order, action, step)

    def _recompute_preview(self, action: Action, ledger: Ledger) -> Preview:
        if self.order.customer_id != action.owner:
            raise StaleAction("The order is no longer under this customer's name.")
        try:
            args = self.tool.Args.model_validate(action.arguments)
            preview = self.tool.preview(ledger.exclude_later_reservations(action), args)
        except ToolError as error:
            raise StaleAction(str(error)) from error
        is_repriced = action.confirmed_at is None and preview.amount_cents != action.amount_cents
        if is_repriced or compute_fingerprint(preview.basis) != get_order_preview(action)["basis"]:
            raise StaleAction("The order has changed since this request was shown.")
        return preview

    def _check_payments(self, action: Action, ledger: Ledger) -> None:
        """Raises `StaleAction` if the payments no longer cover `action`. `ledger` must exclude `action`."""
        if not (cents := sum(step.cents for step in action.steps)):
            return
        if sum(payment.external_cents for payment in ledger.payments) > get_order_preview(action)["outside_cents"]:
            raise StaleAction("This order has had another refund since this request was shown.")
        remaining_cents = {payment.pk: ledger.get_remaining_cents(payment) for payment in ledger.payments}
        is_overdrawn = any(
            step.cents > remaining_cents[get_refund_terms(step)["payment"]]
            for step in action.steps
            if step.kind == REFUND_STEP
        )
        if is_overdrawn or cents > ledger.refundable_cents:
            balance = ledger.format_money(ledger.refundable_cents)
            raise StaleAction(f"The money on this order has changed: {balance} is left to refund.")
