"""An order's single balance, shared by refunds, store credit and returns.

Reservations are derived from the confirmed actions and never stored, so none can leak. A caller that reserves or pays
money must hold the order's lock while it reads the ledger.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from approvals.models import Action
from approvals.selectors import list_subject_actions
from approvals.states import RESERVING_STATES, State
from approvals.steps import Step, StepStatus
from support_agent.core.money import format_money
from support_agent.shop.models import Order, Payment, Return
from support_agent.shop.payloads import RefundTerms
from support_agent.shop.pricing import UnitBalance, group_units_by_sku
from support_agent.shop.selectors.payments import list_order_payments
from support_agent.shop.steps import REFUND_STEP, SHOP_STEP, get_payment_id, get_shop_terms, holds_order, opens_return

UNRECORDED_STATUSES = (StepStatus.WAITING, StepStatus.SENT, StepStatus.MANUAL)


@dataclass
class Ledger:
    order: Order
    payments: list[Payment]
    actions: list[Action]

    @classmethod
    def from_order(cls, order: Order) -> Self:
        payments = list_order_payments(order.pk)
        return cls(order, payments, list_subject_actions(order.pk))

    def exclude_action(self, action: Action) -> Self:
        return replace(self, actions=[other for other in self.actions if other.pk != action.pk])

    def exclude_later_reservations(self, action: Action) -> Self:
        """Excludes `action` and the reservations confirmed after it, so that the earlier confirmation has priority."""
        cutoff = action.confirmed_at
        return replace(self, actions=[
            other for other in self.exclude_action(action).actions
            if not (cutoff and other.state in RESERVING_STATES and other.confirmed_at and other.confirmed_at > cutoff)
        ])  # fmt: skip

    def format_money(self, cents: int) -> str:
        return format_money(cents, self.order.currency)

    @cached_property
    def reserved_steps(self) -> list[Step]:
        """Confirmed steps that the stored totals do not include yet. A pending refund already has its `Refund` row."""
        steps = (step for action in self.actions if action.state in RESERVING_STATES for step in action.steps)
        return [
            step
            for step in steps
            if step.progress in UNRECORDED_STATUSES or (step.kind == SHOP_STEP and step.progress == StepStatus.PENDING)
        ]

    @cached_property
    def returns(self) -> list[Return]:
        succeeded_steps = (step for action in self.actions if action.state == State.SUCCEEDED for step in action.steps)
        return list(self.order.returns.all()) if any(opens_return(step) for step in succeeded_steps) else []

    def get_reserved_cents(self, payment: Payment) -> int:
        return sum(step.cents for step in self.reserved_steps if get_payment_id(step) == payment.pk)

    def get_remaining_cents(self, payment: Payment) -> int:
        return max(payment.paid_cents - payment.refunded_cents - self.get_reserved_cents(payment), 0)

    @property
    def paid_cents(self) -> int:
        return sum(payment.paid_cents for payment in self.payments)

    @property
    def refunded_cents(self) -> int:
        return sum(payment.refunded_cents for payment in self.payments)

    @property
    def refundable_cents(self) -> int:
        reserved_cents = sum(step.cents for step in self.reserved_steps if step.kind == SHOP_STEP)
        open_return_ids = {return_.action_id for return_ in self.returns if return_.status == Return.Status.OPEN}
        reserved_cents += sum(max(action.amount_cents, 0) for action in self.actions if action.pk in open_return_ids)
        remaining_cents = sum(map(self.get_remaining_cents, self.payments))
        return max(remaining_cents - self.order.credited_cents - reserved_cents, 0)

    @property
    def surplus_cents(self) -> int:
        """The unrefunded part of a duplicate charge: the payments, minus all refunds, minus the order's total."""
        if sum(payment.paid_cents > 0 for payment in self.payments) < 2:
            return 0
        overpaid_cents = self.paid_cents - self.order.total_cents
        if self.order.status == Order.Status.CANCELLED:
            return max(min(overpaid_cents, self.refundable_cents), 0)
        return max(self.refundable_cents - self.order.total_cents, 0)

    @property
    def is_disputed(self) -> bool:
        return any(payment.disputed for payment in self.payments)

    @property
    def is_on_hold(self) -> bool:
        """Whether a confirmed change is unfinished, in which case the shop should not ship the order."""
        return any(holds_order(step) for step in self.reserved_steps)

    def get_returnable_units(self) -> dict[str, UnitBalance]:
        """Returns, by SKU, the units that are not part of a reserved, open or received return or exchange."""
        balances = group_units_by_sku(self.order.lines, self.order.currency)
        parts = [part for step in self.reserved_steps for part in get_shop_terms(step).get("parts", [])]
        parts += [part for return_ in self.returns if return_.status != Return.Status.CLOSED for part in return_.parts]
        for part in parts:
            if part["sku"] in balances:
                balances[part["sku"]].remove_units(part["quantity"], part["paid_cents"])
        return balances

    def refund_steps(self, cents: int) -> Iterator[Step]:
        """Uses the latest payment that covers `cents`. If none does, splits `cents` over the payments, latest first."""
        payments = sorted(self.payments, key=lambda payment: (self.get_remaining_cents(payment) < cents, -payment.pk))
        for payment in payments:
            if step_cents := min(cents, self.get_remaining_cents(payment)):
                cents -= step_cents
                label = f"Refund {self.format_money(step_cents)} of payment {payment.reference}".strip()
                terms = RefundTerms(payment=payment.pk, outside=payment.external_cents)
                yield Step(REFUND_STEP, label, step_cents, terms)
