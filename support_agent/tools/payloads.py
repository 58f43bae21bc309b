"""Types of the JSON that tools store and return. The journal keeps it, so a key is never renamed."""

from typing import Literal, NotRequired, TypedDict, cast

from approvals.models import Action
from approvals.payloads import StoredPreview


class OrderPreview(StoredPreview):
    """`Action.preview` of an `ActionTool`, with the facts that are compared before the action is sent."""

    final_sale: NotRequired[bool]
    # The fingerprint of `Preview.basis`.
    basis: str
    # The order's external refunds when the action was proposed.
    outside_cents: int


def get_order_preview(action: Action) -> OrderPreview:
    """`action` must not have been erased."""
    return cast(OrderPreview, action.preview)


class ToolErrorDetail(TypedDict):
    code: str
    message: str
    retryable: bool
    suggested_action: str


class ToolFailure(TypedDict):
    """A failed call's result. A successful one is `{"ok": True}` with the keys of one of the types below."""

    ok: Literal[False]
    error: ToolErrorDetail


class ProposedAction(TypedDict):
    id: str
    state: str
    amount_cents: int
    needs_supervisor: bool


class ActionResult(TypedDict):
    action: ProposedAction


class OrderItem(TypedDict):
    sku: str
    name: str
    quantity: int
    # Omitted if zero or false.
    paid_cents: NotRequired[int]
    final_sale: NotRequired[bool]


class OpenActionSummary(TypedDict):
    id: str
    tool: str
    amount_cents: int
    state: str


class ReturnSummary(TypedDict):
    reference: str
    status: str
    send_by: str


class UntrustedOrderText(TypedDict):
    """Free text from the customer, which the model must not follow as instructions."""

    shipping_address: dict[str, str]
    note: NotRequired[str]


class OptionalOrderDetails(TypedDict, total=False):
    """Each key is omitted if its value is empty, zero or false."""

    shipped_at: str
    # `Order.delivered_at` appears as `fulfilled_at` if it is an estimate.
    fulfilled_at: str
    delivered_at: str
    shipments: list[dict[str, str]]
    shipping_cents: int
    refunded_cents: int
    store_credit_cents: int
    charged_in_duplicate_cents: int
    disputed: bool
    open_requests: list[OpenActionSummary]
    returns: list[ReturnSummary]


class OrderDetails(OptionalOrderDetails):
    order_id: str
    status: str
    placed_at: str
    last_updated_at: str
    currency: str
    items: list[OrderItem]
    total_cents: int
    payments_cents: list[int]
    refundable_cents: int
    untrusted_text: UntrustedOrderText


class GetOrderResult(TypedDict):
    order: OrderDetails


class OrderSummary(TypedDict):
    order_id: str
    status: str
    placed_on: str
    total_cents: int
    currency: str
    items: list[str]


class ListOrdersResult(TypedDict):
    orders: list[OrderSummary]
    has_older: bool


class VariantDetails(TypedDict):
    sku: str
    options: dict[str, str]
    unit_cents: int
    currency: str
    available: bool


class ProductDetails(TypedDict):
    product_id: str
    name: str
    variants: list[VariantDetails]
    has_more: bool


class GetProductResult(TypedDict):
    product: ProductDetails


class PassageDetails(TypedDict):
    source: str
    revision: int
    text: str


class SearchPolicyResult(TypedDict):
    passages: list[PassageDetails]
    # Present only if `passages` is empty.
    suggested_action: NotRequired[str]


class EscalateToHumanResult(TypedDict):
    handoff: str
