"""The initial load and the periodic catch-up. Both sync every record that was updated since `Feed.read_until`."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from approvals.db import sql
from approvals.jobs.leases import LeaseLost, acquire_lease, release_lease
from support_agent.integrations.shopify.graphql.client import run_query
from support_agent.integrations.shopify.graphql.formats import Node, build_updated_filter, get_legacy_id
from support_agent.integrations.shopify.graphql.pagination import get_resume_time, iter_updated_pages
from support_agent.integrations.shopify.models import Feed, OrderLink
from support_agent.integrations.shopify.services.orders import (
    OrderSkipped,
    compute_next_sync_time,
    fetch_remaining_lines,
    upsert_shopify_order,
)
from support_agent.integrations.shopify.services.products import upsert_shopify_products
from support_agent.integrations.shopify.services.sync import retry_on_failure
from support_agent.integrations.shopify.services.sync_requests import request_order_sync_if_idle

# Products come first, because they determine which SKUs need an alias.
FEED_NAMES = ("products", "orders")
CATCH_UP_INTERVAL = timedelta(minutes=5)
# Shopify's search index lags behind its records, so the checkpoint stays at least this far in the past.
CHECKPOINT_OVERLAP = timedelta(minutes=10)
LEASE_POLL_SECONDS = 1

# Takes the total record count, if it is known. The context's value is called with the record count of each page.
type ProgressTracker = Callable[[int | None], AbstractContextManager[Callable[[int], None]]]


@dataclass
class SyncResult:
    record_count: int
    # One message for each record that could not be stored.
    skip_reasons: list[str]


def sync_feed_if_due(name: str) -> None:
    with acquire_lease(Feed, name) as feed:
        if feed:
            with retry_on_failure(feed, f"The {name} from Shopify may be out of date."):
                for _ in _sync_pages(feed):
                    pass


def load_feed(
    name: str, *, from_start: bool, on_wait: Callable[[], None], track_progress: ProgressTracker
) -> SyncResult:
    """Syncs the feed now. If another process holds its lease, calls `on_wait` once and polls until it is free."""
    Feed.objects.get_or_create(pk=name)
    is_waiting = False
    while True:
        Feed.objects.filter(pk=name, claim=None).update(due_at=timezone.now())
        with acquire_lease(Feed, name) as feed:
            if feed:
                if from_start:
                    feed.read_until = None
                return _load_leased_feed(feed, track_progress)
        if not is_waiting:
            is_waiting = True
            on_wait()
        time.sleep(LEASE_POLL_SECONDS)


def _load_leased_feed(feed: Feed, track_progress: ProgressTracker) -> SyncResult:
    result = SyncResult(record_count=0, skip_reasons=[])
    try:
        with track_progress(_count_remaining_records(feed)) as advance_progress:
            for page_result in _sync_pages(feed):
                advance_progress(page_result.record_count)
                result.record_count += page_result.record_count
                result.skip_reasons += page_result.skip_reasons
    finally:
        if feed.claim:  # interrupted: a worker resumes from the checkpoint, unless `load_feed` is called again first
            release_lease(feed, timezone.now() + CATCH_UP_INTERVAL, attempts=0)
    return result


def _count_remaining_records(feed: Feed) -> int | None:
    total = run_query("Counts", search=build_updated_filter(feed.read_until) or None)[feed.pk]
    return int(total["count"]) if total and total["precision"] == "EXACT" else None


def _sync_pages(feed: Feed) -> Iterator[SyncResult]:
    """Upserts each page and advances the checkpoint. The caller holds the lease, which is released at the end."""
    query_name, upsert_page = {
        "products": ("Products", upsert_shopify_products),
        "orders": ("Orders", _upsert_order_page),
    }[feed.pk]
    for page in iter_updated_pages(query_name, feed.read_until):
        skip_reasons = upsert_page(page)
        changes = {
            "read_until": min(get_resume_time(page), timezone.now() - CHECKPOINT_OVERLAP),
            # Renews the lease, because a load can take longer than `MAX_LEASE_HOLD_SECONDS`.
            "due_at": timezone.now() + timedelta(seconds=settings.LEASE_SECONDS),
        }
        if not sql.update_row(feed, changes, claim=feed.claim):
            raise LeaseLost
        yield SyncResult(len(page), skip_reasons)
    release_lease(feed, timezone.now() + CATCH_UP_INTERVAL, attempts=0)


def _upsert_order_page(orders: list[Node]) -> list[str]:
    """Returns one message for each order that was skipped."""
    skip_reasons = []
    for order in orders:
        try:
            upsert_shopify_order(fetch_remaining_lines(order))
        except OrderSkipped as error:
            skip_reasons.append(str(error))
            continue
        if order["displayFulfillmentStatus"] == "ON_HOLD":
            request_order_sync_if_idle([int(get_legacy_id(order))])
        elif next_sync_at := compute_next_sync_time(order):
            OrderLink.objects.filter(pk=int(get_legacy_id(order)), due_at=None).update(due_at=next_sync_at)
    return skip_reasons
