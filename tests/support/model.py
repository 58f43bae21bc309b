"""A scripted model behind the real SDK. It rejects the histories that the Messages API rejects."""

import hashlib
import json
from collections import deque
from dataclasses import dataclass, field
from uuid import uuid4

from tests.support.http import JsonServer


def build_tool_use(tool, **arguments):
    return {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": tool, "input": arguments}


def build_text_block(text):
    return {"type": "text", "text": text}


@dataclass
class ScriptedReply:
    blocks: list
    stop_reason: str | None = ""
    usage: dict = field(default_factory=dict)


@dataclass
class ScriptedError:
    status: int = 529
    message: str = "Overloaded"
    retry_after: int | None = None


class ScriptedModel(JsonServer):
    """Replies from `script`, in order.

    An item is text, a content block, a `ScriptedReply`, a `ScriptedError`, or a function that returns one of these.
    """

    def __init__(self):
        super().__init__()
        self.reset()

    def reset(self):
        self.script, self.requests, self.request_errors = deque(), [], []

    def get_tool_result(self, tool_use):
        for message in self.requests[-1]["messages"]:
            for block in message["content"]:
                if block.get("tool_use_id") == tool_use["id"]:
                    return json.loads(block["content"])
        raise AssertionError(f"the model got no result for {tool_use['name']}")

    def handle_request(self, path, headers, body):
        request = json.loads(body)
        self.requests.append(request)
        if error := find_request_error(request):
            self.request_errors.append(error)
            return build_error_response(ScriptedError(400, error))
        step = self.script.popleft() if self.script else "Can I help with anything else?"
        step = step() if callable(step) else step
        if isinstance(step, ScriptedError):
            return build_error_response(step)
        reply = (
            step
            if isinstance(step, ScriptedReply)
            else ScriptedReply([build_text_block(step) if isinstance(step, str) else step])
        )
        default_stop_reason = "tool_use" if any(block["type"] == "tool_use" for block in reply.blocks) else "end_turn"
        thinking_block = {
            "type": "thinking",
            "thinking": "",
            "signature": compute_thinking_signature(request, len(request["messages"])),
        }
        return 200, {
            "id": f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": [thinking_block, *reply.blocks],
            "stop_reason": default_stop_reason if reply.stop_reason == "" else reply.stop_reason,
            "usage": {"input_tokens": 1000, "output_tokens": 100} | reply.usage,
        }


def build_error_response(scripted_error):
    error = {"type": "error", "error": {"type": "api_error", "message": scripted_error.message}}
    return (
        scripted_error.status,
        error,
        *([("retry-after", scripted_error.retry_after)] if scripted_error.retry_after else []),
    )


def compute_thinking_signature(request, message_count):
    prefix = [request["system"], request["tools"], request["messages"][:message_count]]
    return hashlib.sha256(json.dumps(prefix, sort_keys=True).encode()).hexdigest()


def find_request_error(request):
    messages, tool_use_ids = request["messages"], []
    if [message["role"] for message in messages] != ["user", "assistant"] * (len(messages) // 2) + ["user"]:
        return "roles must alternate, from a user message to a user message"
    for index, message in enumerate(messages):
        blocks = message["content"]
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            return "a message or a text block is empty"
        result_ids = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        if result_ids != tool_use_ids or any(block["type"] != "tool_result" for block in blocks[: len(tool_use_ids)]):
            return "each tool_use needs its tool_result at the start of the next message"
        tool_use_ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if any(
            block["type"] == "thinking" and block["signature"] != compute_thinking_signature(request, index)
            for block in blocks
        ):
            return "a thinking block is bound to a different conversation"
    return None
