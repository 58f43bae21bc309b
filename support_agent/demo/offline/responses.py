"""Dispatches the detected intent to its handler, and wraps the result in a Messages API response."""

from typing import Any
from uuid import uuid4

from django.conf import settings

from support_agent.demo.offline.answers import (
    HELP_TEXT,
    answer_action_status,
    answer_escalation,
    answer_order_list,
    answer_order_status,
    answer_policy_question,
    answer_refund_question,
    answer_stock_question,
    answer_unknown_intent,
)
from support_agent.demo.offline.changes import (
    propose_address_change,
    propose_cancellation,
    propose_exchange,
    propose_return,
)
from support_agent.demo.offline.intents import Intent, Offer, detect_intent
from support_agent.demo.offline.payouts import propose_refund, propose_store_credit
from support_agent.demo.offline.state import ChatState, EarlyReply, ToolCallFailed, ToolCallRequired

INTENT_HANDLERS = {
    "escalate": answer_escalation,
    "order_status": answer_order_status,
    "order_list": answer_order_list,
    "action_status": answer_action_status,
    "policy": answer_policy_question,
    "refund_question": answer_refund_question,
    "stock": answer_stock_question,
    "refund": propose_refund,
    "credit": propose_store_credit,
    "cancel": propose_cancellation,
    "address": propose_address_change,
    "return": propose_return,
    "exchange": propose_exchange,
}
STATIC_REPLIES = {
    "hello": f"Hello! {HELP_TEXT}",
    "photo": "Thank you for the photo. I cannot see it, but the team can.",
    "thanks": "You are welcome. Write again whenever you need to.",
    "dismiss": "All right, I will leave it there. A request that already has a card can be withdrawn on that card.",
    "identity": "I am not a person. I am this demo's offline model, a set of keyword rules that stands in for an AI.",
    "discount": "I have no discounts or codes to offer.",
    "conflict": "Those are two different requests. Which one would you like?",
}


def build_offline_response(request: dict[str, Any]) -> dict[str, Any]:
    """Stateless: each call replays the turn, and requests the first tool call whose result is not in `request`."""
    chat = ChatState.from_messages(request["messages"])
    block: dict[str, Any]
    try:
        block = {"type": "text", "text": _build_reply(chat, detect_intent(chat))}
    except ToolCallRequired as call:
        block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": call.tool, "input": call.arguments}
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": settings.OFFLINE_MODEL,
        "content": [block],
        "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }


def _build_reply(chat: ChatState, intent: Intent) -> str:
    try:
        return STATIC_REPLIES.get(intent.name) or INTENT_HANDLERS.get(intent.name, answer_unknown_intent)(chat, intent)
    except EarlyReply as reply:
        return str(reply)
    except ToolCallFailed as error:
        return _describe_tool_error(error, intent)


def _describe_tool_error(error: ToolCallFailed, intent: Intent) -> str:
    match error.code:
        case "SIGN_IN_REQUIRED":
            return "To see your orders I need to know who you are. Please verify your email with the button here."
        case "ORDER_NOT_FOUND":
            return "I cannot find that order under your email. Could you check the number, or name the item?"
        case "REFUND_WINDOW_CLOSED":
            return f"I am sorry. {error} {Offer.CREDIT}"
        case "AMOUNT_EXCEEDS_REFUNDABLE":
            return f"That is more than I can request. {error} {Offer.ESCALATE}"
        case "WRONG_ORDER_STATE" if "not shipped" in str(error) and intent.name != "cancel":
            return f"{error} {Offer.CANCEL}"
        case "INVALID_ARGUMENTS":
            return "I could not use those details. Could you write them again?"
    return f"I am sorry, I cannot request that. {error} {Offer.ESCALATE}"
