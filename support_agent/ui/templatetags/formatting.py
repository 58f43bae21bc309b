"""Template filters for every page."""

import json
from collections.abc import Mapping
from typing import Any

from django import template
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from support_agent.core.money import format_money

register = template.Library()
register.filter("money", format_money)

# HTML, images and links are disabled, so model output cannot trigger a request or hide a URL behind link text.
_markdown_parser = MarkdownIt("zero", {"breaks": True}).enable(["emphasis", "list", "blockquote", "newline", "escape"])


@register.filter("markdown")
def render_markdown(text: str) -> SafeString:
    return SafeString(_markdown_parser.render(text))


@register.filter
def get_item(mapping: Mapping[str, Any] | None, key: str) -> Any:
    """Reads an optional key. Returns "" if `key` is missing or `mapping` is empty, so calls can be chained."""
    return mapping.get(key, "") if mapping else ""


@register.filter("pretty_json")
def format_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str).encode(errors="replace").decode()
