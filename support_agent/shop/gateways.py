"""Protocols for the external systems that execute steps, and the registry in which integrations add them."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Protocol

from approvals.models import Action
from approvals.steps import Step, StepOutcome, StepStatus
from support_agent.shop.models import Payment


@dataclass(frozen=True)
class ProviderRefund:
    id: str
    cents: int
    status: StepStatus
    tag: str = ""
    problem: str = ""
    # Every id under which a shop may have recorded the refunded payment.
    payment_references: tuple[str, ...] = ()

    @property
    def outcome(self) -> StepOutcome:
        return StepOutcome(self.status, self.id, self.problem, {"amount_cents": self.cents})


@dataclass(frozen=True)
class Charge:
    id: str
    captured_cents: int
    currency: str
    disputed: bool = False
    refunds: list[ProviderRefund] = field(default_factory=list)

    @property
    def summary(self) -> dict[str, Any]:
        refunds = {refund.id: refund.status for refund in self.refunds}
        return {"charge": self.id, "captured_cents": self.captured_cents, "disputed": self.disputed, "refunds": refunds}


class PaymentGateway(Protocol):
    """Reads raise `ServiceUnavailable`. `create_refund` never raises: an ambiguous response is a `SENT` outcome."""

    @property
    def is_configured(self) -> bool: ...

    @property
    def accepts_payments(self) -> bool:
        """Whether incoming orders may name this provider."""

    def fetch_charge(self, payment: Payment) -> Charge:
        """Returns the charge with all of its refunds."""

    def create_refund(self, payment: Payment, action: Action, step: Step) -> StepOutcome:
        """Refunds `step.cents`, with the step's key as both idempotency key and tag."""

    def iter_refunds_since(self, since: datetime) -> Iterator[ProviderRefund]: ...


class ShopGateway(Protocol):
    """The shop's system, which executes cancellations, address changes, returns, exchanges and store credit."""

    @property
    def is_configured(self) -> bool: ...

    def refresh_order(self, action: Action) -> None:
        """Updates the stored order before the first send, if the shop's system can be queried."""

    def look_up_step(self, action: Action, step: Step) -> StepOutcome | None: ...

    def send_step(self, action: Action, step: Step) -> StepOutcome: ...


_payment_gateways: dict[str, PaymentGateway] = {}
_shop_gateways: list[ShopGateway] = []


def register_payment_gateway(provider: str, gateway: PaymentGateway) -> None:
    _payment_gateways[provider] = gateway


def register_shop_gateway(gateway: ShopGateway) -> None:
    _shop_gateways.append(gateway)


def list_accepted_providers() -> list[str]:
    """The values of `Payment.provider`, other than `manual`, that an incoming order may have."""
    return [provider for provider, gateway in _payment_gateways.items() if gateway.accepts_payments]


def get_payment_gateway(provider: str) -> PaymentGateway | None:
    """Returns None if staff must make this provider's refunds manually."""
    gateway = _payment_gateways.get(provider)
    return gateway if gateway and gateway.is_configured else None


def get_configured_payment_gateways() -> dict[str, PaymentGateway]:
    return {provider: gateway for provider, gateway in _payment_gateways.items() if gateway.is_configured}


def get_shop_gateway() -> ShopGateway | None:
    """Returns None if staff must change orders manually. A start-up check rejects settings that configure two."""
    return next((gateway for gateway in _shop_gateways if gateway.is_configured), None)
