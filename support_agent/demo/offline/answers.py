"""Intent handlers that answer from order records and policy articles, without proposing an action."""

import re
from datetime import datetime

from support_agent.core.money import format_money
from support_agent.demo.offline.changes import describe_available_variants
from support_agent.demo.offline.intents import Intent, Offer
from support_agent.demo.offline.payouts import REASON_QUESTION
from support_agent.demo.offline.resolution import ORDER_NUMBER, ORDER_STATUS_LABELS, resolve_items, resolve_order
from support_agent.demo.offline.state import ChatState, Json
from support_agent.tools.messages import STATE_DESCRIPTIONS

HELP_TEXT = "Ask me where an order is, about the shop's policy, or for a refund, return, exchange or cancellation."
MAX_ARGUMENT_LENGTH = 1000


def answer_escalation(chat: ChatState, intent: Intent) -> str:
    recent_text = " / ".join(exchange.asked for exchange in chat.exchanges[-3:])
    summary = f"The customer wants a person. They wrote: {recent_text[-MAX_ARGUMENT_LENGTH:]}"
    chat.call_tool("escalate_to_human", summary=summary)
    return "I can keep helping here while you wait."


def answer_order_status(chat: ChatState, intent: Intent) -> str:
    order = resolve_order(chat, intent, "shipped", "unshipped")
    item_names = ", ".join(item["name"] for item in order["items"])
    status_text = {
        "unshipped": "has not shipped yet",
        "shipped": f"shipped{_format_date_suffix(order.get('shipped_at'))}",
        "delivered": f"was delivered{_format_date_suffix(order.get('delivered_at'))}",
        "cancelled": "has the status cancelled",
    }[order["status"]]
    sentences = [f"Order {order['order_id']}, with the {item_names}, {status_text}."]
    if order["status"] == "shipped":
        sentences += map(_describe_shipment, order.get("shipments", []))
    updated_at = datetime.fromisoformat(order["last_updated_at"])
    return " ".join([*sentences, f"This information was last updated on {updated_at:%-d %B at %H:%M} UTC."])


def answer_order_list(chat: ChatState, intent: Intent) -> str:
    lines = [
        f"- {order['order_id']}: {', '.join(order['items'])}, "
        f"{format_money(order['total_cents'], order['currency'])}, {ORDER_STATUS_LABELS[order['status']]}"
        for order in chat.call_tool("list_orders")["orders"]
    ]
    return "\n".join(["These are your latest orders:\n", *lines]) if lines else "I see no orders under your email."


def answer_action_status(chat: ChatState, intent: Intent) -> str:
    order = resolve_order(chat, intent)
    number = order["order_id"]
    if open_actions := order.get("open_requests"):
        descriptions = (STATE_DESCRIPTIONS[action["state"]] for action in open_actions)
        return " ".join(f"Your request on order {number} is {description}." for description in descriptions)
    return f"No request is open on order {number}. The cards in your chat show how earlier ones ended."


def answer_policy_question(chat: ChatState, intent: Intent) -> str:
    is_about_window = intent.has_match(r"how (?:long|many days) (?:do i have|have i got|can i)")
    question = "refund and return window" if is_about_window else intent.messages[0]
    return _quote_policy(chat, question) or f"The shop's policy does not cover that. {Offer.ESCALATE}"


def answer_refund_question(chat: ChatState, intent: Intent) -> str:
    return f"That depends on what happened. {_quote_policy(chat, 'refund window')}\n\n{REASON_QUESTION}"


def answer_stock_question(chat: ChatState, intent: Intent) -> str:
    item = resolve_items(resolve_order(chat, intent), intent)[0]
    product = chat.call_tool("get_product", product_id=item["sku"])["product"]
    return f"I checked the {product['name']}. {describe_available_variants(product['variants'])}"


def answer_unknown_intent(chat: ChatState, intent: Intent) -> str:
    if ORDER_NUMBER.search(intent.text):
        return answer_order_status(chat, intent)
    if intent.has_match(r"\?|^(?:what|how|do|does|can|is|are)\b") and intent.has_match(r"\w"):
        return answer_policy_question(chat, intent)
    return f"I did not follow that, as I only know a few kinds of request. {HELP_TEXT} {Offer.ESCALATE}"


def _quote_policy(chat: ChatState, question: str) -> str:
    query = " ".join(re.findall(r"\w+", question))[:MAX_ARGUMENT_LENGTH]
    passages = chat.call_tool("search_policy", query=query)["passages"][:1]
    return "".join(f"The shop's policy “{passage['source']}” says:\n\n> {passage['text']}" for passage in passages)


def _describe_shipment(shipment: Json) -> str:
    details = " ".join(filter(None, [shipment.get("carrier"), shipment.get("tracking_number"), shipment.get("url")]))
    description = f"Tracking: {details or 'none given'}."
    if "expected_at" in shipment:
        description += f" The carrier's estimate is delivery{_format_date_suffix(shipment['expected_at'])}."
    return description


def _format_date_suffix(timestamp: str | None) -> str:
    return f" on {datetime.fromisoformat(timestamp):%-d %B}" if timestamp else ""
