"""The two kinds of tool. A `ReadTool` cannot write, and an `ActionTool` can only propose."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Unpack
from uuid import UUID

from pydantic import BeforeValidator, Field

from approvals.models import Action
from approvals.steps import Step
from support_agent.core.schemas import Name, Schema
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order
from support_agent.shop.payloads import ShopTerms
from support_agent.shop.selectors.orders import find_customer_order
from support_agent.shop.steps import SHOP_STEP
from support_agent.tools.payloads import ToolErrorDetail, ToolFailure

# Even in strict mode, the model may send an enum's value in another letter case.
CASE_INSENSITIVE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class ToolError(Exception):
    """An error that is returned to the model as a `ToolFailure`. `message` may be shown to the customer."""

    def __init__(self, code: str, message: str, suggested_action: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.suggested_action = suggested_action
        self.retryable = retryable

    def to_result(self) -> ToolFailure:
        error = ToolErrorDetail(
            code=self.code, message=str(self), retryable=self.retryable, suggested_action=self.suggested_action
        )
        return ToolFailure(ok=False, error=error)


@dataclass(frozen=True)
class Caller:
    """The customer for whom a tool runs. It comes from the session, never from a tool argument."""

    customer_id: int
    chain: UUID
    is_guest: bool = False

    def require_identity(self) -> None:
        if self.is_guest:
            raise ToolError(
                "SIGN_IN_REQUIRED",
                "The customer has not proved who they are.",
                "Ask them to verify their email with the button on the page. Until then, answer only policy questions.",
            )

    def order(self, typed: str, *, lock: bool = False) -> Order:
        self.require_identity()
        if order := find_customer_order(self.customer_id, typed, lock=lock):
            return order
        raise ToolError(
            "ORDER_NOT_FOUND",
            "This customer has no order with that number.",
            "Call list_orders, or ask the customer to check the number. If they ordered under another email, "
            "they can verify that one with the button on the page.",
        )


class OrderArgs(Schema):
    order_id: Annotated[Name, Field(description="The order number, as the customer or a tool gave it.")]


@dataclass(frozen=True)
class Preview:
    """A priced action. It is frozen at proposal, and rendered on the customer's card, the inbox and the audit page."""

    summary: str
    steps: list[Step]
    amount_cents: int = 0
    rows: list[tuple[str, str]] = field(default_factory=list)
    before: str = ""
    after: str = ""
    warning: str = ""
    final_sale: bool = False
    # The JSON data that the preview depends on. If it changes before the first send, the action becomes stale.
    basis: Any = None


class Tool(ABC):
    name: ClassVar[str]
    description: ClassVar[str]
    Args: ClassVar[type[Schema]]
    # Whether the model may call it.
    is_offered: ClassVar[bool] = True


class ReadTool(Tool):
    # The status text that the customer sees while the model processes the result.
    activity: ClassVar[str] = "Looking that up"

    @abstractmethod
    def run(self, caller: Caller, args: Any) -> Mapping[str, Any]: ...


class ActionTool(Tool):
    title: ClassVar[str]
    Args: ClassVar[type[OrderArgs]]

    @abstractmethod
    def preview(self, ledger: Ledger, args: Any) -> Preview:
        """Validates and prices `args`, or raises `ToolError`. It runs again at confirmation and before sending."""

    @abstractmethod
    def receipt(self, action: Action) -> str:
        """Returns the message for the customer once every step has succeeded."""

    def on_shop_done(self, order: Order, action: Action, step: Step) -> None:
        """Applies a succeeded shop step to the stored order."""


def shop_step(label: str, cents: int = 0, **terms: Unpack[ShopTerms]) -> Step:
    """Builds a blocking step for the shop's system, so later refund steps run only after it has succeeded."""
    return Step(SHOP_STEP, label, cents, terms, blocking=True)
