"""Request and response bodies. Those of orders and products are in `shop.schemas`.

Each class name is a published OpenAPI component name, and a class docstring would become its description.
"""

from datetime import datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BaseModel, Field, RootModel

from approvals.models import Action
from support_agent.core.schemas import Email, Name, Schema, Text
from support_agent.shop.schemas import OrderData, ProductData
from support_agent.tools.builtin.return_items import Item

MAX_BATCH_SIZE = 1000
INTERNAL_PREVIEW_KEYS = ("basis", "outside_cents")


class Nothing(Schema):
    pass


class NewMessage(Schema):
    text: Text
    client_id: Annotated[Name, Field(description="An idempotency key: a retry with the same value adds no message.")]


class Signature(Schema):
    digest: Annotated[Name, Field(description="The digest of the action as it was shown.")]


class Rejection(Signature):
    reason: Annotated[Text, Field(description="Shown to the customer.")]


class Arrival(Schema):
    items: Annotated[list[Item], Field(min_length=1, max_length=100)] | None = Field(None, description="Default: all.")


class TokenRequest(Schema):
    email: Email


class OrderBatch(RootModel[Annotated[list[OrderData], Field(max_length=MAX_BATCH_SIZE)]]):
    pass


class ProductBatch(RootModel[Annotated[list[ProductData], Field(max_length=MAX_BATCH_SIZE)]]):
    pass


class Refusal(BaseModel):
    detail: str


class Token(BaseModel):
    token: str


class Created(BaseModel):
    id: UUID


class OrdersSaved(BaseModel):
    created: int
    updated: int
    unchanged: int


class ProductsSaved(BaseModel):
    saved: int


class ActionView(BaseModel):
    id: UUID
    tool: str
    order_id: str
    amount_cents: int
    currency: str
    state: str
    digest: str
    preview: dict[str, Any] = Field(description="What to display before a confirmation or an approval.")
    approvals_needed: int
    explanation: str
    expires_at: datetime | None

    @classmethod
    def from_action(cls, action: Action) -> Self:
        preview = {name: value for name, value in action.preview.items() if name not in INTERNAL_PREVIEW_KEYS}
        copied_fields = {name: getattr(action, name) for name in cls.model_fields.keys() - {"order_id", "preview"}}
        return cls(order_id=action.subject, preview=preview, **copied_fields)


class MessageView(BaseModel):
    seq: int
    role: Literal["customer", "assistant", "staff", "system"]
    text: str
    at: datetime


class ConversationView(BaseModel):
    id: UUID
    busy: bool
    needs_human: bool
    messages: list[MessageView]
    actions: list[ActionView]
    live_url: str = Field(description="A server-sent event stream that signals when to refetch the conversation.")
