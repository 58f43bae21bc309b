import re
import unicodedata

from django.db.models import Q, QuerySet

from approvals.db import sql
from support_agent.shop.models import Customer, Order
from support_agent.shop.references import normalize_order_number

MAX_MENTIONED_ORDERS = 3
MAX_CANDIDATE_KEYS = 500


def find_order(number: str) -> Order | None:
    """Returns the order with exactly this `number`, with its customer loaded. It does not check ownership."""
    if "\x00" in number:  # PostgreSQL rejects NUL in a text parameter
        return None
    return Order.objects.select_related("customer").filter(pk=number).first()


def find_customer_order(customer_id: int, number: str, *, lock: bool = False) -> Order | None:
    """Matches the normalized `number`. Returns None for a missing order, another customer's, or an ambiguous match."""
    key = normalize_order_number(number)
    matches = sql.select_rows(Order, "customer_id = %s AND key = %s ORDER BY number", customer_id, key, lock=lock)
    if len(matches) > 1:
        matches = [order for order in matches if order.number == number] or [
            order for order in matches if order.number.lstrip("#").casefold() == number.lstrip("# ").casefold()
        ]
    return matches[0] if len(matches) == 1 else None


def list_recent_orders(customer_id: int, limit: int) -> list[Order]:
    return sql.select_rows(Order, "customer_id = %s ORDER BY placed_at DESC LIMIT %s", customer_id, limit)


def find_mentioned_orders(customer_id: int, message: str) -> list[Order]:
    """Returns the customer's orders whose numbers appear in `message`.

    If none appears and the customer has at most `MAX_MENTIONED_ORDERS` orders, returns all of them.
    """
    words = re.findall(r"[0-9a-z]+", unicodedata.normalize("NFKC", message).casefold())
    ngrams = {"".join(words[start : start + size]) for start in range(len(words)) for size in (1, 2, 3)}
    keys = sorted(ngram for ngram in ngrams if not ngram.isalpha())[:MAX_CANDIDATE_KEYS]
    recent_orders = list_recent_orders(customer_id, MAX_MENTIONED_ORDERS + 1)
    if len(recent_orders) <= MAX_MENTIONED_ORDERS:
        return [order for order in recent_orders if order.key in keys] or recent_orders
    return list(Order.objects.filter(customer=customer_id, key__in=keys).order_by("-placed_at")[:MAX_MENTIONED_ORDERS])


def filter_orders_by_number_or_email(orders: QuerySet[Order], query: str) -> QuerySet[Order]:
    customers = Customer.objects.filter(email=query.lower())
    return orders.filter(Q(key=normalize_order_number(query)) | Q(customer__in=customers))


def lock_order(number: str) -> Order:
    """Returns the current row, locked until the transaction ends."""
    return sql.get_row(Order, number, lock=True)
