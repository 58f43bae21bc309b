"""Intent handlers that propose a refund or store credit."""

import hashlib

from support_agent.demo.offline.intents import Intent, Offer
from support_agent.demo.offline.resolution import (
    find_mentioned_items,
    parse_amount,
    resolve_items,
    resolve_order,
    resolve_quantity,
)
from support_agent.demo.offline.state import ChatState, EarlyReply, Json

REASON_QUESTION = "What went wrong with the order?"


def propose_refund(chat: ChatState, intent: Intent) -> str:
    return _propose_payout("issue_refund", chat, intent)


def propose_store_credit(chat: ChatState, intent: Intent) -> str:
    return _propose_payout("issue_store_credit", chat, intent)


def _propose_payout(tool: str, chat: ChatState, intent: Intent) -> str:
    order = resolve_order(chat, intent, "shipped" if intent.reason == "not_received" else "delivered")
    cents = parse_amount(intent.text, order["currency"])
    intent_exchanges = chat.exchanges[-len(intent.messages) :]
    has_asked = any(exchange.answered.endswith(REASON_QUESTION) for exchange in intent_exchanges)
    if not (cents or intent.reason or has_asked or tool == "issue_store_credit" or order["status"] == "unshipped"):
        raise EarlyReply(f"I have order {order['order_id']} here. {REASON_QUESTION}")
    if not (cents := cents or _infer_amount_cents(order, intent)):
        raise EarlyReply(f"Order {order['order_id']} has no balance left that I could request. {Offer.ESCALATE}")
    arguments = {"amount_cents": cents, "currency": order["currency"], "reason": intent.reason or "other"}
    idempotency_key = hashlib.sha256(repr([chat.exchanges, arguments]).encode()).hexdigest()[:12]
    apology = "I am sorry about that. " if intent.reason else ""
    return apology + chat.propose_action(tool, order, **arguments, idempotency_key=idempotency_key)


def _infer_amount_cents(order: Json, intent: Intent) -> int:
    if intent.reason == "duplicate_charge":
        if "charged_in_duplicate_cents" not in order:
            raise EarlyReply(f"I see no open duplicate charge on order {order['order_id']}. {Offer.ESCALATE}")
        return int(order["charged_in_duplicate_cents"])
    items = resolve_items(order, intent) if intent.reason == "damaged" else find_mentioned_items(order, intent)
    if not items or intent.reason == "not_received":
        return int(min(order["total_cents"], order["refundable_cents"]))
    paid_cents = sum(item.get("paid_cents", 0) * resolve_quantity(item, intent) // item["quantity"] for item in items)
    return int(min(paid_cents, order["refundable_cents"]))
