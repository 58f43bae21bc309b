"""Reconstructs the conversation's state from the messages that `agent.llm.history` builds."""

import json
import re
from dataclasses import dataclass, field
from html import unescape
from typing import Any, NamedTuple, Self

type Json = dict[str, Any]

TAGGED_TEXT = re.compile(r"<(customer|lookup|notice)\b[^>]*>(.*)</\1>", re.DOTALL)


@dataclass
class ToolCallRequired(Exception):
    """The turn cannot continue until the result of this tool call is available."""

    tool: str
    arguments: Json


class EarlyReply(Exception):
    """Ends the turn with the exception's message as the reply, which is usually a question."""


class ToolCallFailed(Exception):
    def __init__(self, error: Json) -> None:
        super().__init__(error["message"])
        self.code: str = error["code"]


class CompletedCall(NamedTuple):
    tool: str
    arguments: Json
    result: Json


@dataclass
class Exchange:
    """A customer message and its reply. The `repr` is hashed into payout idempotency keys."""

    asked: str = ""
    answered: str = ""


@dataclass
class ChatState:
    exchanges: list[Exchange] = field(default_factory=lambda: [Exchange()])
    # The latest facts about each order, by order number.
    orders: dict[str, Json] = field(default_factory=dict)
    # These two are reset by each customer message.
    prefetched_order_numbers: set[str] = field(default_factory=set)
    completed_calls: list[CompletedCall] = field(default_factory=list)

    @classmethod
    def from_messages(cls, messages: list[Json]) -> Self:
        chat = cls()
        tool_uses = {}
        for message in messages:
            for block in message["content"]:
                if block["type"] == "tool_use":
                    tool_uses[block["id"]] = block
                elif block["type"] == "tool_result":
                    chat._add_tool_result(tool_uses[block["tool_use_id"]], json.loads(block["content"]))
                elif block["type"] == "text" and message["role"] == "assistant":
                    chat.exchanges[-1].answered = block["text"]
                elif block["type"] == "text" and (match := TAGGED_TEXT.fullmatch(block["text"])):
                    chat._add_tagged_text(match[1], match[2])
        return chat

    def call_tool(self, tool: str, /, **arguments: Any) -> Json:
        """Returns this call's recorded result, or raises `ToolCallRequired`. A retryable error is retried once."""
        results = [call.result for call in self.completed_calls if call.tool == tool and call.arguments == arguments]
        if not results or (len(results) == 1 and results[0].get("error", {}).get("retryable")):
            raise ToolCallRequired(tool, arguments)
        result = results[-1]
        if not result["ok"]:
            raise ToolCallFailed(result["error"])
        return result

    def get_order(self, number: str) -> Json:
        if number in self.prefetched_order_numbers:
            return self.orders[number]
        order: Json = self.call_tool("get_order", order_id=number)["order"]
        return order

    def propose_action(self, tool: str, order: Json, /, **arguments: Any) -> str:
        action = self.call_tool(tool, order_id=order["order_id"], **arguments)["action"]
        if action["state"] != "awaiting_customer":
            return "You have asked for this before, and its card shows where it stands."
        review = " A supervisor then has to review it." if action["needs_supervisor"] else ""
        return f"Please check the card for order {order['order_id']}. Nothing happens until you press Confirm.{review}"

    def _add_tool_result(self, tool_use: Json, result: Json) -> None:
        self.completed_calls.append(CompletedCall(tool_use["name"], tool_use["input"], result))
        if "order" in result:
            self.orders[result["order"]["order_id"]] = result["order"]

    def _add_tagged_text(self, tag: str, text: str) -> None:
        if tag == "lookup":
            order = json.loads(text)["order"]
            self.orders[order["order_id"]] = order
            self.prefetched_order_numbers.add(order["order_id"])
        elif tag == "customer":
            if self.exchanges[-1].answered or self.completed_calls:
                self.exchanges.append(Exchange())
            self.prefetched_order_numbers.clear()
            self.completed_calls.clear()
            self.exchanges[-1].asked = f"{self.exchanges[-1].asked}\n{unescape(text)}".strip()
