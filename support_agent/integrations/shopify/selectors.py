from collections import defaultdict

from django.db.models import Q, QuerySet

from approvals.models import Action
from approvals.states import RESERVING_STATES, State
from support_agent.integrations.shopify.models import OpenReturn, OrderLink
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order, Return


def find_order_link(number: str) -> OrderLink | None:
    return OrderLink.objects.filter(order=number).first()


def find_orders_with_outdated_holds() -> set[int]:
    """Returns the ids of the `OrderLink` rows whose `is_held` differs from `Ledger.is_on_hold`."""
    actions_by_order = defaultdict(list)
    for action in Action.objects.filter(state__in=RESERVING_STATES).only("subject", "state", "plan"):
        actions_by_order[action.subject].append(action)
    numbers_on_hold = {
        number for number, actions in actions_by_order.items() if Ledger(Order(pk=number), [], actions).is_on_hold
    }
    to_hold = OrderLink.objects.filter(order__in=numbers_on_hold, is_held=False)
    to_release = OrderLink.objects.filter(is_held=True).exclude(order__in=numbers_on_hold)
    return {*to_hold.values_list("pk", flat=True), *to_release.values_list("pk", flat=True)}


def get_returns_to_complete() -> QuerySet[OpenReturn]:
    """Returns that may be open in Shopify, but that were received or closed locally, or whose action failed."""
    has_ended = Q(action__opened_return__status__in=[Return.Status.RECEIVED, Return.Status.CLOSED])
    return OpenReturn.objects.filter(has_ended | Q(action__state=State.FAILED))
