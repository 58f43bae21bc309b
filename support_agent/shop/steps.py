"""The two kinds of step, and typed access to their terms."""

from typing import cast

from approvals.steps import Step
from support_agent.shop.payloads import RefundTerms, ShopTerms

REFUND_STEP = "refund"
SHOP_STEP = "shop"


def get_refund_terms(step: Step) -> RefundTerms:
    """`step.kind` must be `REFUND_STEP`."""
    return cast(RefundTerms, step.terms)


def get_shop_terms(step: Step) -> ShopTerms:
    """A refund step has none of these keys."""
    return cast(ShopTerms, step.terms)


def get_payment_id(step: Step) -> int | None:
    return get_refund_terms(step)["payment"] if step.kind == REFUND_STEP else None


def opens_return(step: Step) -> bool:
    """Such a step pays nothing itself, so its `cents` do not count towards the policy's limits."""
    return "parts" in get_shop_terms(step)


def holds_order(step: Step) -> bool:
    return get_shop_terms(step).get("holds_order", False)
