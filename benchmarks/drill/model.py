"""A fake model. It is stateless, so any worker may repeat any turn."""

import json
import re
from uuid import uuid4

from tests.support.http import JsonServer
from tests.support.model import build_text_block, build_tool_use, find_request_error


def format_tool_request(call):
    """Returns the customer message that makes `FakeModel` emit the tool call `call`."""
    return json.dumps({"tool": call["name"], **call["input"]})


class FakeModel(JsonServer):
    def __init__(self):
        super().__init__()
        self.request_errors = []

    def handle_request(self, path, headers, body):
        request = json.loads(body)
        if error := find_request_error(request):
            self.request_errors.append(error)
        last_message = "\n".join(block.get("text", "") for block in request["messages"][-1]["content"])
        calls = [build_tool_use(**json.loads(call)) for call in re.findall(r'{"tool".*}', last_message)]
        return 200, {
            "id": f"msg_{uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": calls or [build_text_block("Please look at the card.")],
            "stop_reason": "tool_use" if calls else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
