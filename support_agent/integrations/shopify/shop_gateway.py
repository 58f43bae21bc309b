"""Executes shop steps in Shopify. A tool with no entry in `CHANGE_HANDLERS` becomes a manual step."""

from typing import Protocol

from approvals.exceptions import ServiceUnavailable, StaleAction
from approvals.models import Action
from approvals.steps import Step, StepOutcome, StepStatus
from support_agent.integrations.shopify.changes import address, cancellation, credit, returns
from support_agent.integrations.shopify.checks import is_shopify_configured
from support_agent.integrations.shopify.exceptions import MutationRejected, UnknownResult
from support_agent.integrations.shopify.graphql.formats import Node, get_legacy_id
from support_agent.integrations.shopify.models import OrderLink
from support_agent.integrations.shopify.selectors import find_order_link
from support_agent.integrations.shopify.services.orders import (
    OrderSkipped,
    fetch_order,
    find_order_id_by_name,
    upsert_shopify_order,
)
from support_agent.integrations.shopify.services.sync_requests import request_sync


class ChangeHandler(Protocol):
    """A module in `changes`. `order` is freshly fetched from Shopify for each call."""

    def look_up_step(self, order: Node, action: Action, step: Step) -> StepOutcome | None: ...

    def send_step(self, order: Node, action: Action, step: Step) -> StepOutcome: ...


CHANGE_HANDLERS: dict[str, ChangeHandler] = {
    "cancel_order": cancellation,
    "change_address": address,
    "issue_store_credit": credit,
    "return_items": returns,
}
ORDER_NOT_VISIBLE_MESSAGE = (
    "Shopify does not show us this order. Check it there first, in case an earlier attempt went through."
)


class ShopifyShopGateway:
    @property
    def is_configured(self) -> bool:
        return is_shopify_configured()

    def refresh_order(self, action: Action) -> None:
        link = find_order_link(action.subject)
        order_id = link.pk if link else find_order_id_by_name(action.subject)
        if order_id and (order := fetch_order(order_id)):
            try:
                upsert_shopify_order(order)
            except OrderSkipped as error:
                if link:  # an unlinked order exists only locally, so all its steps are manual
                    raise StaleAction("The order could not be checked with the shop.", needs_escalation=True) from error

    def look_up_step(self, action: Action, step: Step) -> StepOutcome | None:
        if action.tool not in CHANGE_HANDLERS:
            return None
        if order := _fetch_linked_order(action):
            return CHANGE_HANDLERS[action.tool].look_up_step(order, action, step)
        if step.progress == StepStatus.PENDING:
            raise UnknownResult("the order is gone")
        return None

    def send_step(self, action: Action, step: Step) -> StepOutcome:
        if (handler := CHANGE_HANDLERS.get(action.tool)) is None:
            return StepOutcome(StepStatus.MANUAL)
        try:
            if (order := _fetch_linked_order(action)) is None:
                return StepOutcome(StepStatus.MANUAL, problem=ORDER_NOT_VISIBLE_MESSAGE)
            outcome = handler.look_up_step(order, action, step) or handler.send_step(order, action, step)
        except MutationRejected as error:
            return StepOutcome(StepStatus.FAILED, problem=str(error))
        except (ServiceUnavailable, OrderSkipped) as error:
            return StepOutcome(StepStatus.SENT, problem=str(error))
        request_sync(OrderLink, int(get_legacy_id(order)))
        return outcome


def _fetch_linked_order(action: Action) -> Node | None:
    link = find_order_link(action.subject)
    return fetch_order(link.pk) if link else None
