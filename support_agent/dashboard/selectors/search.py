"""Finds actions, conversations and follow-ups by an identifier that a customer can quote. No substring matching."""

import re
from uuid import UUID

from django.db.models import Q, Value
from django.db.models.functions import Lower

from approvals.models import Action, FollowUp
from support_agent.agent.models import Conversation
from support_agent.dashboard.selectors.pagination import KeysetSource
from support_agent.shop.models import MANUAL_PROVIDER, Customer, Order, Payment
from support_agent.shop.references import normalize_order_number

MAX_MATCHES = 200
FOLLOW_UP_REFERENCE_PATTERN = re.compile(r"H-?([0-9]{1,15})", re.IGNORECASE)
# An action's id or a prefix of it. A return's reference is such a prefix.
ACTION_REFERENCE_PATTERN = re.compile(r"(?:R-?)?([0-9a-f]{8}(?:-?[0-9a-f]){0,24})", re.IGNORECASE)


def get_search_sources(text: str) -> list[KeysetSource]:
    customer_ids_by_order = _find_orders(text)
    customer_ids = _find_customer_ids(text)

    action_filter = Q(subject__in=list(customer_ids_by_order)) | Q(owner__in=customer_ids)
    if match := ACTION_REFERENCE_PATTERN.fullmatch(text):
        prefix = match[1].replace("-", "")
        action_filter |= Q(pk__range=(UUID(prefix.ljust(32, "0")), UUID(prefix.ljust(32, "f"))))
    conversation_filter = Q(customer__in=[*customer_ids, *filter(None, customer_ids_by_order.values())])
    follow_up_ids = [int(match[1])] if (match := FOLLOW_UP_REFERENCE_PATTERN.fullmatch(text)) else []
    return [
        KeysetSource(Action.objects.filter(action_filter), "created_at"),
        KeysetSource(Conversation.objects.filter(conversation_filter), "created_at"),
        KeysetSource(FollowUp.objects.filter(pk__in=follow_up_ids).select_related("action"), "opened_at"),
    ]


def _find_orders(text: str) -> dict[str, int | None]:
    """Maps the id of each order whose number or payment reference is `text` to its customer's id."""
    payments = Payment.objects.filter(~Q(provider=MANUAL_PROVIDER), reference=text)
    paid_order_ids = list(payments.values_list("order", flat=True))
    orders = Order.objects.filter(Q(key=normalize_order_number(text) or text) | Q(pk__in=paid_order_ids))
    return dict(orders.values_list("pk", "customer")[:MAX_MATCHES])


def _find_customer_ids(text: str) -> list[int]:
    email_or_name = Q(email=text.lower()) | Q(lower_name=Lower(Value(text)))
    customers = Customer.objects.alias(lower_name=Lower("name")).filter(email_or_name)
    return list(customers.values_list("pk", flat=True)[:MAX_MATCHES])
