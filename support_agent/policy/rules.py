"""The default rules. An action that no rule allows needs a supervisor.

Verdicts store each rule's function name, so a rule is never renamed.
"""

from approvals.models import Origin
from support_agent.policy.document import Policy
from support_agent.policy.engine import Facts, Finding, allow, deny, review, rule

MAX_TRANSIT_DAYS = 14
PAYOUT_TOOLS = ("issue_refund", "issue_store_credit")
ORDER_CHANGE_LABELS = {
    "cancel_order": "A cancellation",
    "change_address": "A change of address",
    "exchange_items": "An exchange",
}


@rule
def earlier_rejection(facts: Facts, policy: Policy) -> Finding | None:
    if facts.same_was_rejected and facts.origin == Origin.MODEL:
        return deny("ALREADY_REJECTED", "A supervisor has already declined this request, and only staff can reopen it.")
    if facts.same_was_rejected or facts.other_was_rejected:
        return review("Another request on this order was rejected.")
    return None


@rule
def dispute(facts: Facts, policy: Policy) -> Finding | None:
    if facts.disputed and (facts.payout_cents or facts.tool == "return_items"):
        return deny("PAYMENT_DISPUTED", "A payment for this order is disputed with the bank, which now decides on it.")
    return None


@rule
def window(facts: Facts, policy: Policy) -> Finding | None:
    days = facts.days_since_delivery
    if days is None or days <= policy.window_days or facts.origin == Origin.RETURN_REFUND:
        return None
    if facts.delivery_estimated and days <= policy.window_days + MAX_TRANSIT_DAYS:
        return review("The delivery date is not known, so the window may still be open.")
    closed_reason = f"The {policy.window_days}-day window for refunds and returns has closed."
    if facts.reason == "duplicate_charge" or facts.tool == "issue_store_credit":
        return review(closed_reason)
    return deny("REFUND_WINDOW_CLOSED", closed_reason)


@rule
def cause(facts: Facts, policy: Policy) -> Finding | None:
    if facts.tool not in PAYOUT_TOOLS:
        return None
    if facts.reason == "duplicate_charge":
        if facts.mixed_providers:
            return review("The payments came through different providers, so they may be one payment listed twice.")
        if facts.owed_for_exchange:
            return review("The customer owed a difference for an exchange, so the extra payment may be that.")
        return allow("The payments show a duplicate charge.")
    if facts.reason == "damaged":
        if facts.order_status == "delivered":
            return allow("Damage was reported on a delivered order.")
        return review("Damage was reported on an order that is not marked as delivered.")
    if facts.reason == "not_received":
        return review("The customer says that the order did not arrive, which the records cannot confirm.")
    return review("The records cannot confirm the reason given.")


@rule
def returns(facts: Facts, policy: Policy) -> Finding | None:
    if facts.origin == Origin.RETURN_REFUND:
        return allow("The returned goods have arrived.")
    if facts.final_sale:
        return review("It includes an item sold as final sale.")
    return allow("A return pays nothing until the goods arrive.") if facts.tool == "return_items" else None


@rule
def order_change(facts: Facts, policy: Policy) -> Finding | None:
    return (
        review(f"{ORDER_CHANGE_LABELS[facts.tool]} always needs a supervisor.")
        if facts.tool in ORDER_CHANGE_LABELS
        else None
    )


@rule
def raised_by_staff(facts: Facts, policy: Policy) -> Finding | None:
    if facts.origin in (Origin.STAFF, Origin.COUNTER_OFFER):
        return review("What staff raise always needs a supervisor.")
    return None


@rule
def customer_limit(facts: Facts, policy: Policy) -> Finding | None:
    if not facts.payout_cents:
        return None
    if (limits := policy.limits.get(facts.currency)) is None:
        return review(f"No limits are set for {facts.currency}.")
    if (total := facts.customer_recent_cents + facts.payout_cents) > limits.customer_cents:
        period = f"{policy.customer_period_days} days"
        limit = facts.format_money(limits.customer_cents)
        return review(f"It brings this customer to {facts.format_money(total)} in {period}, over the {limit} limit.")
    return None


@rule
def shop_limit(facts: Facts, policy: Policy) -> Finding | None:
    limits = policy.limits.get(facts.currency)
    if limits and facts.payout_cents and facts.shop_today_cents + facts.payout_cents > limits.shop_daily_cents:
        return review(f"It would take today's unreviewed payouts past {facts.format_money(limits.shop_daily_cents)}.")
    return None


@rule
def two_supervisors(facts: Facts, policy: Policy) -> Finding | None:
    limits = policy.limits.get(facts.currency)
    # Uses the customer's total, so that one supervisor cannot approve a large amount in parts.
    total = facts.customer_recent_cents + facts.payout_cents
    if limits and facts.payout_cents and total > limits.two_supervisors_above_cents:
        limit = facts.format_money(limits.two_supervisors_above_cents)
        return review(f"Above {limit} for one customer, two different supervisors must approve.", approvals=2)
    return None
