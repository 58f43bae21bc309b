"""A rule is a pure function from facts to allow, review or deny. The strictest finding wins."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any, Literal

from approvals.payloads import DecidingRule
from support_agent.core.money import format_money
from support_agent.policy.document import Policy


@dataclass(frozen=True)
class Facts:
    """The inputs of the rules for one action. They are journaled, so they must contain no personal data."""

    tool: str
    currency: str
    order_status: str
    reason: str = ""
    origin: str = "model"
    # Refunds and credit that this action pays by itself. A return pays nothing until its goods arrive.
    payout_cents: int = 0
    days_since_delivery: float | None = None
    delivery_estimated: bool = False
    final_sale: bool = False
    disputed: bool = False
    mixed_providers: bool = False
    owed_for_exchange: bool = False
    same_was_rejected: bool = False
    other_was_rejected: bool = False
    customer_recent_cents: int = 0
    shop_today_cents: int = 0

    def format_money(self, cents: int) -> str:
        return format_money(cents, self.currency)

    def to_compact_dict(self) -> dict[str, Any]:
        """Omits the fields that have their default value."""
        return {field.name: value for field in fields(self) if (value := getattr(self, field.name)) != field.default}


@dataclass(frozen=True)
class Finding:
    outcome: Literal["allow", "review", "deny"]
    reason: str
    approvals: int = 0
    code: str = ""


def allow(reason: str) -> Finding:
    return Finding("allow", reason)


def review(reason: str, *, approvals: int = 1) -> Finding:
    return Finding("review", reason, approvals)


def deny(code: str, reason: str) -> Finding:
    """`reason` may be shown to the customer."""
    return Finding("deny", reason, code=code)


type Rule = Callable[[Facts, Policy], Finding | None]
RULES: dict[str, Rule] = {}


def rule(function: Rule) -> Rule:
    RULES[function.__name__] = function
    return function


@dataclass(frozen=True)
class Ruling:
    findings: dict[str, Finding]

    @property
    def denial(self) -> Finding | None:
        return next((finding for finding in self.findings.values() if finding.outcome == "deny"), None)

    @property
    def approvals_needed(self) -> int:
        return max(finding.approvals for finding in self.findings.values())

    @property
    def deciding_rules(self) -> list[DecidingRule]:
        """The name and reason of each rule whose finding has the strictest outcome."""
        outcome = "deny" if self.denial else "review" if self.approvals_needed else "allow"
        return [
            {"rule": name, "reason": finding.reason}
            for name, finding in self.findings.items()
            if finding.outcome == outcome
        ]


def evaluate_rules(facts: Facts, policy: Policy) -> Ruling:
    findings = {name: finding for name, function in RULES.items() if (finding := function(facts, policy))}
    return Ruling(findings or {"default": review("No rule lets this run without a supervisor.")})
