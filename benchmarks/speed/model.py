"""The fake model that all contenders share. It calls `get_order` only if the request lacks the order's data."""

import json
import re
import sys
import threading
import time
from uuid import uuid4

from tests.support.http import JsonServer
from tests.support.model import build_text_block, build_tool_use


class FakeModel(JsonServer):
    latency, calls = 0, 0
    lock = threading.Lock()

    def handle_request(self, path, headers, body):
        request = json.loads(body)
        if path == "/control":  # sets the latency, and reports the calls since the last time
            calls, self.calls, self.latency = self.calls, 0, request["latency"]
            return 200, calls
        with self.lock:
            self.calls += 1
        time.sleep(self.latency)
        block = choose_next_block(json.dumps(request["messages"]), json.dumps(request["messages"][-1]))
        return 200, {
            "id": f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": {"input_tokens": 10, "output_tokens": 10},
        }


def choose_next_block(history, last_message):
    number = re.search(r"B-\d+", history)[0]
    if "refundable_cents" not in history:
        return build_tool_use("get_order", order_id=number)
    if "Please refund" not in history:
        return build_text_block(
            f"Order {number} was delivered five days ago. That is the latest update from the carrier."
        )
    if '"name": "issue_refund"' not in history:
        arguments = {"amount_cents": 45000, "currency": "USD", "reason": "damaged", "idempotency_key": "desk"}
        return build_tool_use("issue_refund", order_id=number, **arguments)
    if "has been refunded" in last_message:
        return build_text_block("$450.00 has been refunded to your card. I am sorry about the desk.")
    return build_text_block("I am sorry about the desk. Please check the card and press Confirm if it looks right.")


if __name__ == "__main__":
    FakeModel(int(sys.argv[1]))
    threading.Event().wait()
