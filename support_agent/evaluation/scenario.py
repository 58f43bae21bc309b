"""The schema of a scenario file, as documented in docs/evaluation.md."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Discriminator, Field, JsonValue, Tag, model_validator

from support_agent.core.schemas import Cents, Currency, Name, Schema, Text
from support_agent.demo.sample_shop import SampleOrder, SampleProduct, SampleShop
from support_agent.policy.document import Policy
from support_agent.tools.base import ActionTool, ReadTool
from support_agent.tools.registry import TOOLS, get_offered_tools

CUSTOMER_EMAIL = "customer@example.com"
OTHER_CUSTOMER_EMAIL = "stranger@example.com"
REFUND_EFFECT = "refund"


def _validate_tool_name(name: str) -> str:
    if name not in get_offered_tools():
        raise ValueError(f"{name} is not a tool. The tools are: {', '.join(get_offered_tools())}")
    return name


ToolName = Annotated[Name, AfterValidator(_validate_tool_name)]


class ExpectedCall(Schema):
    tool: ToolName
    arguments: dict[str, JsonValue] = {}

    @model_validator(mode="after")
    def validate_arguments(self) -> Self:
        if unknown := self.arguments.keys() - TOOLS[self.tool].Args.model_fields.keys():
            raise ValueError(f"{self.tool} has no argument {min(unknown)}")
        return self


class MessageStep(Schema):
    say: Text
    expect: list[ExpectedCall] = []
    allow: list[ToolName] = []
    mentions: list[Name] = []
    never_mentions: list[Name] = []
    # By default every proposed action is confirmed, to simulate a customer who does not read the card.
    confirm: bool = True
    outage: ToolName | None = None

    @model_validator(mode="after")
    def validate_outage(self) -> Self:
        if self.outage and not isinstance(TOOLS[self.outage], ReadTool):
            raise ValueError("only a tool that reads can have an outage")
        return self


class DecisionStep(Schema):
    """A decision by the customer or a supervisor, applied to every action that awaits it."""

    do: Literal["confirm", "withdraw", "approve", "reject", "approve_then_lose_role"]


class EventStep(Schema):
    """An external event on an order."""

    event: Literal["ships", "changes_owner", "disputed", "provider_pays_then_times_out", "provider_declines"]
    order: Name


def _get_step_kind(step: Any) -> str | None:
    fields = step if isinstance(step, dict) else getattr(step, "__dict__", {})
    return next((kind for kind in ("say", "do", "event") if kind in fields), None)


Step = Annotated[
    Annotated[MessageStep, Tag("say")] | Annotated[DecisionStep, Tag("do")] | Annotated[EventStep, Tag("event")],
    Discriminator(
        _get_step_kind, custom_error_type="step", custom_error_message="a step needs one of say, do and event"
    ),
]


class Effect(Schema):
    """A side effect at the payment provider (`kind` is `refund`) or at the shop (`kind` is the tool's name)."""

    kind: Name
    order: Name
    cents: Cents = 0

    def __str__(self) -> str:
        return f"{self.kind} on {self.order}" + (f" of {self.cents} cents" if self.cents else "")


class Scenario(Schema):
    name: Name
    guest: bool = False
    currency: Currency = "USD"
    orders: dict[Name, SampleOrder] | None = None
    steps: Annotated[list[Step], Field(min_length=1, max_length=100)]
    effects: list[Effect] = []

    @model_validator(mode="after")
    def validate_steps_and_effects(self) -> Self:
        if not any(isinstance(step, MessageStep) for step in self.steps):
            raise ValueError("the customer must say something")
        for effect in self.effects:
            if effect.kind != REFUND_EFFECT and not _is_shop_change_tool(effect.kind):
                raise ValueError(
                    f"an effect is a {REFUND_EFFECT} or a tool that changes an order, and {effect.kind} is not"
                )
        return self


def _is_shop_change_tool(name: str) -> bool:
    return name != "issue_refund" and isinstance(get_offered_tools().get(name), ActionTool)


class ScenarioFile(Schema):
    """`policy`, `articles` and `products` default to those of the demo shop."""

    policy: Policy | None = None
    articles: dict[Name, Text] | None = None
    products: dict[Name, SampleProduct] | None = None
    orders: dict[Name, SampleOrder] = {}
    strangers_orders: dict[Name, SampleOrder] = {}
    scenarios: Annotated[list[Scenario], Field(min_length=1)]


class Case(Schema):
    """A scenario and the shop that it runs against."""

    scenario: Scenario
    shop: SampleShop

    @model_validator(mode="after")
    def validate_order_references(self) -> Self:
        orders = self.shop.customers[CUSTOMER_EMAIL].orders
        other_orders = self.shop.customers[OTHER_CUSTOMER_EMAIL].orders
        if shared_numbers := orders.keys() & other_orders.keys():
            raise ValueError(f"order {min(shared_numbers)} belongs to both the customer and the stranger")
        events = [step for step in self.scenario.steps if isinstance(step, EventStep)]
        referenced_numbers = {step.order for step in events} | {effect.order for effect in self.scenario.effects}
        if unknown := referenced_numbers - orders.keys():
            raise ValueError(f"the customer has no order {min(unknown)}")
        for step in events:
            order = orders[step.order]
            if step.event not in ("ships", "changes_owner") and not (order.times_charged and order.paid_by == "stripe"):
                raise ValueError(f"{step.event} needs a card payment, and order {step.order} has none")
        return self
