"""What the reply check is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class ActionRecord:
    tool: str
    state: str
    order_id: str
    amount_cents: int
    currency: str


@dataclass(frozen=True)
class OrderRecord:
    number: str
    status: str
    currency: str
    refunded_cents: int  # Includes refunds made outside the product.
    discount_cents: int


@dataclass(frozen=True)
class Records:
    """One customer's actions and orders, and the policy articles that the agent was shown."""

    actions: Sequence[ActionRecord] = ()
    orders: Sequence[OrderRecord] = ()
    articles: Sequence[str] = ()


@dataclass(frozen=True)
class Finding:
    sentence: str
    subject: str
    reason: str
