"""Builds an action's `Facts` from the database, and evaluates the current policy on them."""

from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from approvals.db.counters import get_counter_total, increment_counter
from approvals.handlers import ReviewStage, Verdict
from approvals.models import Action, Origin
from approvals.payloads import VerdictReport
from approvals.selectors import list_confirmed_actions
from approvals.states import COMPLETED_STATES, RESERVING_STATES, State
from approvals.steps import Step, StepStatus
from support_agent.policy.document import Policy
from support_agent.policy.engine import Facts, Finding, evaluate_rules
from support_agent.policy.rules import PAYOUT_TOOLS
from support_agent.policy.selectors import get_current_policy
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order
from support_agent.shop.selectors.customers import lock_customer
from support_agent.shop.steps import opens_return

RUNNING_TOTAL_FACTS = ("customer_recent_cents", "shop_today_cents")
DAILY_COUNTER_TTL = timedelta(days=2)


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    denial: Finding | None


def assess_action(
    action: Action, steps: list[Step], ledger: Ledger, stage: ReviewStage, *, final_sale: bool
) -> Assessment:
    version, policy = get_current_policy()
    rejected_signatures = _get_rejected_signatures(action, ledger)
    payout_cents = sum_payout_cents(steps)
    is_delivered = ledger.order.status == Order.Status.DELIVERED
    facts = Facts(
        tool=action.tool,
        currency=action.currency,
        order_status=ledger.order.status,
        reason=action.category,
        origin=action.origin,
        payout_cents=payout_cents,
        days_since_delivery=_compute_days_since_delivery(action, ledger.order),
        delivery_estimated=ledger.order.delivery_estimated or (is_delivered and not ledger.order.delivered_at),
        final_sale=final_sale,
        disputed=ledger.is_disputed,
        mixed_providers=len({payment.provider for payment in ledger.payments}) > 1,
        owed_for_exchange=any(other.amount_cents < 0 and other.state == State.SUCCEEDED for other in ledger.actions),
        same_was_rejected=_get_signature(action) in rejected_signatures,
        other_was_rejected=bool(rejected_signatures - {_get_signature(action)}),
        **(_get_running_totals(action, policy, stage) if payout_cents else {}),
    )
    ruling = evaluate_rules(facts, policy)
    if stage == ReviewStage.CONFIRMATION and payout_cents and not ruling.denial and not ruling.approvals_needed:
        increment_counter(_build_daily_counter_key(action, policy), payout_cents, DAILY_COUNTER_TTL)
    report = VerdictReport(policy_version=version, rules=ruling.deciding_rules, facts=facts.to_compact_dict())
    verdict = Verdict(ruling.approvals_needed, _get_expiry_timeout(action, policy, stage), report)
    return Assessment(verdict, ruling.denial)


def sum_payout_cents(steps: list[Step]) -> int:
    return sum(step.cents for step in steps if not opens_return(step) and step.progress != StepStatus.FAILED)


def _get_running_totals(action: Action, policy: Policy, stage: ReviewStage) -> dict[str, int]:
    if action.confirmed_at:
        # Reuse the totals from the confirmation, so that actions confirmed later do not count against this one.
        return {name: action.verdict["facts"].get(name, 0) for name in RUNNING_TOTAL_FACTS}
    if stage == ReviewStage.CONFIRMATION:
        # The customer and counter rows stay locked until commit, so concurrent confirmations see each other's amounts.
        lock_customer(action.owner)
        today_cents = increment_counter(_build_daily_counter_key(action, policy), 0, DAILY_COUNTER_TTL)
    else:
        today_cents = get_counter_total(_build_daily_counter_key(action, policy))
    since = timezone.now() - timedelta(days=policy.customer_period_days)
    confirmed_actions = list_confirmed_actions(action.owner, action.currency, since)
    recent_cents = sum(sum_payout_cents(other.steps) for other in confirmed_actions if _is_counted_toward_limit(other))
    return {"customer_recent_cents": recent_cents, "shop_today_cents": today_cents}


def _is_counted_toward_limit(action: Action) -> bool:
    if action.state == State.FAILED:  # counts only if part of it was paid
        return any(step.cents and step.progress == StepStatus.SUCCEEDED for step in action.steps)
    return action.state in RESERVING_STATES | COMPLETED_STATES


def _build_daily_counter_key(action: Action, policy: Policy) -> str:
    return f"unreviewed:{action.currency}:{timezone.localdate(timezone=policy.zone)}"


def _get_signature(action: Action) -> tuple[str, str]:
    """Refunds and store credit with the same reason have the same signature, whatever their amounts."""
    return ("money", action.category) if action.tool in PAYOUT_TOOLS else (action.tool, "")


def _get_rejected_signatures(action: Action, ledger: Ledger) -> set[tuple[str, str]]:
    """Returns the signatures of the actions that were rejected before `action` was confirmed, and not reopened."""
    rejections = [other for other in ledger.actions if other.state == State.REJECTED and not other.reopened_at]
    cutoff = action.confirmed_at or timezone.now()
    return {_get_signature(other) for other in rejections if other.decided_at and other.decided_at <= cutoff}


def _compute_days_since_delivery(action: Action, order: Order) -> float | None:
    if order.status != Order.Status.DELIVERED:
        return None
    delivered_at = order.delivered_at or order.shipped_at or order.placed_at
    return round((action.asked_at - delivered_at) / timedelta(days=1), 3)


def _get_expiry_timeout(action: Action, policy: Policy, stage: ReviewStage) -> timedelta | None:
    if action.origin == Origin.RETURN_REFUND:
        return None  # the shop has received the goods, so the refund must not expire
    if stage == ReviewStage.PROPOSAL and action.origin == Origin.MODEL:
        return timedelta(minutes=policy.confirm_within_minutes)
    # This also applies to an unconfirmed offer from staff, because the customer may have left the chat.
    return timedelta(hours=policy.decide_within_hours)
