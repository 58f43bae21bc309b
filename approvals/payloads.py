"""Types of the JSON that an action stores. Released rows use these keys, so a key is never renamed."""

from typing import Any, NotRequired, TypedDict


class DecidingRule(TypedDict):
    rule: str
    reason: str


class VerdictReport(TypedDict):
    """`Action.verdict`. It is journaled permanently, so it holds no personal data."""

    policy_version: int
    rules: list[DecidingRule]
    facts: dict[str, Any]


class StoredPreview(TypedDict):
    """`Action.preview`: what the customer and the supervisors are shown. Erasure leaves only `summary`."""

    summary: str
    rows: NotRequired[list[tuple[str, str]]]
    before: NotRequired[str]
    after: NotRequired[str]
    warning: NotRequired[str]
