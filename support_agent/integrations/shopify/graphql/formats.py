"""Shopify's formats for ids, amounts and timestamps, and the tags that identify records created by this app."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Any

from pydantic import Field

from support_agent.core.money import to_cents, to_major_units

type Node = dict[str, Any]
LegacyId = Annotated[int, Field(gt=0, lt=2**63)]

TAG_PATTERN = re.compile(r"support-agent (\w+) ([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}:\d+)")


def build_global_id(type_name: str, legacy_id: object) -> str:
    return f"gid://shopify/{type_name}/{legacy_id}"


def get_legacy_id(node: Node) -> str:
    """The last part of a global id, which is what Shopify's admin shows."""
    return str(node["id"]).rpartition("/")[2]


def parse_cents(money_bag: Node, currency: str) -> int:
    return to_cents(Decimal(money_bag["presentmentMoney"]["amount"]), currency)


def format_amount(cents: int, currency: str) -> str:
    return str(to_major_units(cents, currency))


def parse_timestamp(text: str) -> datetime:
    return datetime.fromisoformat(text)


def build_updated_filter(since: datetime | None) -> str:
    return f"updated_at:>='{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}'" if since else ""


def truncate_text(text: str | None, max_length: int = 255) -> str:
    return (text or "").replace("\x00", "").strip()[:max_length]


def build_tag(kind: str, key: str) -> str:
    """Note text that identifies the step `key` even after Shopify's idempotency key has expired, in 24 hours."""
    return f"support-agent {kind} {key}"


def parse_tag_key(note: str | None, kind: str) -> str:
    match = TAG_PATTERN.fullmatch(note or "")
    return match[2] if match and match[1] == kind else ""
