"""Follow-ups for failures that the connector cannot resolve without staff."""

from approvals.selectors import has_open_follow_up
from approvals.services.follow_ups import close_follow_up, open_follow_up

SHOPIFY_FOLLOW_UP = "shopify"


def open_alert(key: str, summary: str) -> None:
    open_follow_up(SHOPIFY_FOLLOW_UP, key, summary)


def close_alert(key: str) -> None:
    if has_open_follow_up(SHOPIFY_FOLLOW_UP, key):
        close_follow_up(SHOPIFY_FOLLOW_UP, key)
