"""The Messages API client. It classifies API errors as retryable or permanent."""

import json
import time
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import anthropic
from django.conf import settings

from support_agent.agent.models import Prompt

REQUEST_TIMEOUT = anthropic.Timeout(90, connect=5)
CACHE_CONTROL = {"type": "ephemeral"}
USAGE_FIELDS = ("input_tokens", "output_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass(frozen=True)
class ModelReply:
    model: str
    stop_reason: str | None
    blocks: list[dict[str, Any]]
    usage: dict[str, int]
    request_id: str | None
    duration_ms: int

    @property
    def text(self) -> str:
        return "\n\n".join(block["text"].strip() for block in self.blocks if block["type"] == "text")

    @property
    def tool_uses(self) -> list[dict[str, Any]]:
        return [block for block in self.blocks if block["type"] == "tool_use"]


@dataclass
class ModelError(Exception):
    """A failed model call. The field names are stored as keys in the journal."""

    name: str
    http_status: int | None = None
    request_id: str | None = None
    retryable: bool = True
    retry_after: float = 0
    # True if the API rejected the thinking blocks in the history.
    unbound: bool = False


def call_model(prompt: Prompt, messages: list[Any], *, max_tokens: int) -> ModelReply:
    start_time = time.monotonic()
    # The cache breakpoint on `system` is shared by all conversations with this prompt. The request-level one advances
    # with this conversation.
    system: Any = [{"type": "text", "text": prompt.system, "cache_control": CACHE_CONTROL}]
    try:
        message = _get_client(settings.ANTHROPIC_API_KEY, settings.ANTHROPIC_BASE_URL).messages.create(
            model=settings.MODEL,
            max_tokens=max_tokens,
            system=system,
            tools=_parse_tool_schemas(prompt.tools),
            messages=messages,
            cache_control={"type": "ephemeral"},
        )
    except anthropic.APIStatusError as error:
        raise _classify_error(error) from error
    except anthropic.APIError as error:
        raise ModelError(type(error).__name__) from error
    # `to_dict` keeps exactly what was received. The API rejects a blank text block, even one that it generated.
    blocks = [block.to_dict() for block in message.content if block.type != "text" or block.text.strip()]
    # Replace lone surrogates: they cannot be encoded, so every later request of the conversation would fail.
    blocks = json.loads(json.dumps(blocks, ensure_ascii=False).encode(errors="replace"))
    usage = {name: count for name in USAGE_FIELDS if (count := getattr(message.usage, name))}
    duration_ms = round((time.monotonic() - start_time) * 1000)
    return ModelReply(message.model, message.stop_reason, blocks, usage, message._request_id, duration_ms)


def _classify_error(error: anthropic.APIStatusError) -> ModelError:
    status = error.status_code
    retry_after = error.response.headers.get("retry-after", "")
    return ModelError(
        type(error).__name__,
        status,
        error.request_id,
        retryable=(status in (408, 409, 429) or status >= 500) and error.error_code != "enforced_spend_limit_reached",
        retry_after=float(retry_after) if retry_after.isdecimal() else 0,
        unbound=status == 400 and "bound to a different conversation" in error.message,
    )


@cache
def _get_client(api_key: str, base_url: str) -> anthropic.Anthropic:
    """`max_retries` is 0 because the SDK would sleep for any `retry-after`. `Turn` retries, and journals each error."""
    return anthropic.Anthropic(api_key=api_key, base_url=base_url, timeout=REQUEST_TIMEOUT, max_retries=0)


@lru_cache(maxsize=16)
def _parse_tool_schemas(schemas_json: str) -> Any:
    return json.loads(schemas_json)
