"""A customer and their most recent orders, actions and conversations."""

from approvals.models import Action
from support_agent.agent.models import Conversation
from support_agent.shop.models import Customer, Order

MAX_HISTORY_ROWS = 10


def get_action_customer(action: Action) -> Customer:
    return Customer.objects.get(pk=action.owner)


def find_latest_order(customer: Customer) -> Order | None:
    return customer.orders.order_by("-placed_at").first()


def list_recent_orders(customer: Customer) -> list[Order]:
    return list(customer.orders.order_by("-placed_at")[:MAX_HISTORY_ROWS])


def list_recent_actions(customer: Customer, *, exclude: Action | None) -> list[Action]:
    actions = Action.objects.filter(owner=customer.pk).exclude(pk__in=[exclude.pk] if exclude else [])
    return list(actions.order_by("-created_at")[:MAX_HISTORY_ROWS])


def list_recent_conversations(customer: Customer, *, exclude: Conversation | None) -> list[Conversation]:
    conversations = customer.conversations.exclude(pk__in=[exclude.pk] if exclude else [])
    return list(conversations.order_by("-created_at")[:MAX_HISTORY_ROWS])
