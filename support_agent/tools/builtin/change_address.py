from typing import Annotated

from django.utils import timezone
from pydantic import AfterValidator, Field, StringConstraints

from approvals.db import sql
from approvals.models import Action
from approvals.steps import Step
from support_agent.core.schemas import Name
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order
from support_agent.shop.schemas import Address
from support_agent.shop.serializers import format_address
from support_agent.tools.base import ActionTool, OrderArgs, Preview, ToolError, shop_step
from support_agent.tools.changes import MAY_SHIP_WARNING, require_no_pending_change, require_order_status
from support_agent.tools.registry import register


class NewAddress(Address):
    name: Name
    line1: Name
    city: Name
    country: Annotated[
        str,
        StringConstraints(pattern=r"^[A-Za-z]{2}$"),
        AfterValidator(str.upper),
        Field(description="The two-letter code, such as US."),
    ]


@register
class ChangeAddress(ActionTool):
    name = "change_address"
    title = "Address change"
    description = (
        "Requests a new shipping address for an unshipped order, and shows the customer a card to confirm. Use it once "
        "they have given the new address; never guess a part. Do not use it for a shipped order or for their account."
    )

    class Args(OrderArgs):
        address: NewAddress

    def preview(self, ledger: Ledger, args: Args) -> Preview:
        require_order_status(
            ledger, Order.Status.UNSHIPPED, suggested_action="Offer a person, who can ask the carrier."
        )
        require_no_pending_change(ledger, "change_address", "cancel_order")
        before, after = format_address(ledger.order.shipping_address), format_address(args.address.model_dump())
        if before == after:
            raise ToolError("NOTHING_TO_CHANGE", "The order already goes to that address.", "Tell the customer.")
        return Preview(
            summary=f"Change the shipping address of order {ledger.order}",
            steps=[shop_step(f"Change the shipping address of order {ledger.order}", holds_order=True)],
            before=before,
            after=after,
            warning=MAY_SHIP_WARNING,
            basis=before,
        )

    def on_shop_done(self, order: Order, action: Action, step: Step) -> None:
        sql.update_row(order, {"shipping_address": action.arguments.get("address"), "received_at": timezone.now()})

    def receipt(self, action: Action) -> str:
        return f"Order {action.subject} will now ship to: {format_address(action.arguments.get('address'))}."
