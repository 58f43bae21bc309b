"""Resolves the order, items, quantity and amount that a customer's messages refer to."""

import re
from collections.abc import Sequence
from decimal import Decimal

from support_agent.core.money import get_decimal_places
from support_agent.demo.offline.intents import Intent, normalize_text
from support_agent.demo.offline.state import ChatState, EarlyReply, Json
from support_agent.shop.references import normalize_order_number

ORDER_NUMBER = re.compile(r"\b[a-z]{1,3}-?\d{3,}\b|(?<=#)\d{3,}\b|(?<=\border )\d{3,}\b")
NUMBER_PATTERN = r"\d{1,3}(?:,\d{3}){1,3}(?:\.\d\d?)?|\d{1,9}(?:[.,]\d\d?)?"
AMOUNT = re.compile(
    rf"[$€£¥] ?({NUMBER_PATTERN})(?!\d)|(?<![\w.,-])({NUMBER_PATTERN}) ?(?:[$€£]|dollars?|bucks|euros?|usd|eur\b|yen)"
    rf"|refund (?:me |of )?({NUMBER_PATTERN})(?=\W*$| (?:for|on|from|please|pls)\b)"
)
NUMBER_WORDS = {"one": 1, "a": 1, "an": 1, "two": 2, "both": 2, "three": 3, "four": 4, "five": 5, "six": 6}
ORDER_STATUS_LABELS = {
    "unshipped": "not shipped yet",
    "shipped": "on its way",
    "delivered": "delivered",
    "cancelled": "closed",
}
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth")
MAX_CHOICES = 8


def resolve_order(chat: ChatState, intent: Intent, *preferred_statuses: str) -> Json:
    """`preferred_statuses` are the order statuses that `intent` applies to. They only break ties."""
    if number := _find_order_by_ordinal(intent):
        return chat.get_order(number)
    for message in map(normalize_text, intent.messages):
        if number := _find_order_number(chat, message):
            # The turn loop prefetches an order that the latest message names whenever that order has changed.
            is_current = number in chat.orders and message == normalize_text(intent.messages[0])
            return chat.orders[number] if is_current else chat.get_order(number)
        matches = _filter_by_description(_get_order_summaries(chat), message, preferred_statuses)
        if len(matches) == 1:
            return chat.get_order(matches[0]["order_id"])
    orders = _get_order_summaries(chat)
    matches = _filter_by_description(orders, intent.text, preferred_statuses)
    candidates = matches or _prefer_statuses(orders, preferred_statuses)
    if cents := next((parse_amount(intent.text, order["currency"]) for order in candidates), None):
        candidates = [order for order in candidates if order["total_cents"] >= cents] or candidates
    if len(candidates) == 1:
        return chat.get_order(candidates[0]["order_id"])
    if number := _find_last_discussed_order(chat, intent):
        return chat.get_order(number)
    lines = [
        f"- {order['order_id']}: {', '.join(order['items'])}, {ORDER_STATUS_LABELS[order['status']]}"
        for order in candidates[:MAX_CHOICES]
    ]
    raise EarlyReply("\n".join(["These are the orders that could fit:\n", *lines, "\nWhich order do you mean?"]))


def find_mentioned_items(order: Json, intent: Intent) -> list[Json]:
    for message in map(normalize_text, intent.messages):
        if items := [item for item in order["items"] if _extract_keywords(item["name"]) & tokenize_text(message)]:
            return items
    return []


def resolve_items(order: Json, intent: Intent) -> list[Json]:
    if mentioned_items := find_mentioned_items(order, intent):
        return mentioned_items
    items: list[Json] = order["items"]
    if len(items) > 1 and not intent.has_match(r"\b(?:all|everything|both|whole)\b"):
        item_names = " and ".join(item["name"] for item in items)
        raise EarlyReply(f"Order {order['order_id']} has {item_names}. Which do you mean?")
    return items


def resolve_quantity(item: Json, intent: Intent) -> int:
    number_words = "|".join(NUMBER_WORDS)
    keywords = "|".join(map(re.escape, [*_extract_keywords(item["name"]), "them"]))
    pattern = rf"(?<![\w$€£.-])(\d{{1,2}}|{number_words}) (?:of )?(?:the |my )?(?:\w+ )?(?:{keywords})"
    match = re.search(pattern, intent.text)
    return int(NUMBER_WORDS.get(match[1]) or match[1]) if match else int(item["quantity"])


def parse_amount(text: str, currency: str) -> int | None:
    if not (match := AMOUNT.search(text)):
        return None
    number = next(filter(None, match.groups()))
    # A comma before three digits is a thousands separator. Any other comma is a decimal separator.
    number = re.sub(r",(?=\d{3})", "", number).replace(",", ".")
    return int(Decimal(number).scaleb(get_decimal_places(currency)))


def tokenize_text(text: str) -> set[str]:
    return {word.removesuffix("s") if len(word) > 3 else word for word in re.findall(r"[\w']+", normalize_text(text))}


def _extract_keywords(item_name: str) -> set[str]:
    product_name = item_name.partition("(")[0]
    return {word for word in tokenize_text(product_name) if len(word) > 2} - {"the", "and", "for", "with"}


def _find_order_by_ordinal(intent: Intent) -> str:
    """Resolves an answer such as "the second one" to an order number in the list in `intent.question`."""
    listed_numbers = re.findall(r"^- (.+?): ", intent.question, re.MULTILINE)
    tokens = tokenize_text(intent.messages[0])
    return next((number for ordinal, number in zip(ORDINALS, listed_numbers, strict=False) if ordinal in tokens), "")


def _find_order_number(chat: ChatState, message: str) -> str:
    normalized_message = normalize_order_number(message)
    for number in chat.orders:
        if re.search(rf"{normalize_order_number(number)}(?!\d)", normalized_message):
            return number
    if not (match := ORDER_NUMBER.search(message)):
        return ""
    if match[0].isdecimal():  # the customer may have omitted the letter prefix
        numbers = (order["order_id"] for order in _get_order_summaries(chat))
        return next((number for number in numbers if number.endswith(match[0])), match[0])
    return match[0].upper()


def _get_order_summaries(chat: ChatState) -> list[Json]:
    # If the first message names no order, a prefetch covers all of the customer's orders.
    is_first_exchange = len(chat.exchanges) == 1
    if is_first_exchange and chat.prefetched_order_numbers and not re.search(r"\d", chat.exchanges[0].asked):
        return [order | {"items": [item["name"] for item in order["items"]]} for order in chat.orders.values()]
    orders: list[Json] = chat.call_tool("list_orders")["orders"]
    if not orders:
        raise EarlyReply(
            "I cannot see any orders under your email. If you used another, verify it with the button here."
        )
    return orders


def _filter_by_description(orders: list[Json], text: str, preferred_statuses: Sequence[str]) -> list[Json]:
    """Matches by item name, else by the digits of the order number, else by total, else by recency."""
    tokens = tokenize_text(text)
    digit_groups = re.findall(r"\d{3,}", AMOUNT.sub("", text))
    matches = (
        [order for order in orders if any(_extract_keywords(name) & tokens for name in order["items"])]
        or [order for order in orders if re.sub(r"\D", "", order["order_id"]) in digit_groups]
        or [order for order in orders if order["total_cents"] == parse_amount(text, order["currency"])]
        or (orders[:1] if re.search(r"\b(?:latest|newest|most recent|last (?:one|order))\b", text) else [])
    )
    return _prefer_statuses(matches, preferred_statuses)


def _prefer_statuses(orders: list[Json], statuses: Sequence[str]) -> list[Json]:
    return [order for order in orders if order["status"] in statuses] or orders


def _find_last_discussed_order(chat: ChatState, intent: Intent) -> str:
    """Resolves a pronoun such as "it" to the order number in the latest earlier exchange that names exactly one."""
    if not intent.has_match(r"\b(?:it|that|this|them|same)\b") and intent.name not in ("action_status", "stock"):
        return ""
    for exchange in reversed(chat.exchanges[:-1]):
        text = normalize_text(exchange.asked + exchange.answered)
        numbers = [number for number in chat.orders if normalize_text(number) in text]
        if len(numbers) == 1:
            return numbers[0]
    return ""
