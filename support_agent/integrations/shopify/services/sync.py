"""Executes sync requests: fetches and upserts an order or a product, then syncs the order's holds and returns."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from approvals.exceptions import ServiceUnavailable
from approvals.jobs.leases import LeasedModel, LeaseLost, acquire_lease, compute_retry_time, release_lease
from approvals.services.transitions import ATTEMPTS_BEFORE_ALERT
from support_agent.integrations.shopify.models import OrderLink, ProductLink
from support_agent.integrations.shopify.selectors import find_orders_with_outdated_holds, get_returns_to_complete
from support_agent.integrations.shopify.services.alerts import close_alert, open_alert
from support_agent.integrations.shopify.services.holds import sync_holds
from support_agent.integrations.shopify.services.orders import (
    OrderSkipped,
    compute_next_sync_time,
    fetch_order,
    upsert_shopify_order,
)
from support_agent.integrations.shopify.services.products import refresh_product
from support_agent.integrations.shopify.services.returns import complete_return
from support_agent.integrations.shopify.services.sync_requests import finish_sync, request_order_sync_if_idle

logger = logging.getLogger(__name__)


def request_syncs_for_local_changes() -> None:
    link_ids = {*find_orders_with_outdated_holds(), *get_returns_to_complete().values_list("link", flat=True)}
    request_order_sync_if_idle(link_ids)


def sync_order_if_due(pk: int) -> None:
    with acquire_lease(OrderLink, pk) as link:
        if link is None:
            return
        hold_alert = f"Order {link.order_id} may need its hold in Shopify placed or released."
        with retry_on_failure(link, alert_summary=hold_alert if link.is_held else ""):
            # During a burst of webhooks, waiting for the rate limit would block the workers.
            if order := fetch_order(pk, throttle_timeout=0):
                with suppress(OrderSkipped):
                    upsert_shopify_order(order)
            link.refresh_from_db(fields=["order"])
            sync_holds(link, order)
            for open_return in get_returns_to_complete().filter(link=link):
                complete_return(open_return, order)
            finish_sync(link, compute_next_sync_time(order) if order else None)


def sync_product_if_due(pk: int) -> None:
    with acquire_lease(ProductLink, pk) as link:
        if link is None:
            return
        with retry_on_failure(link):
            refresh_product(pk)
            finish_sync(link, None)


@contextmanager
def retry_on_failure(row: LeasedModel, alert_summary: str = "") -> Iterator[None]:
    """Reschedules `row` with exponential backoff if the block raises.

    Given an `alert_summary`, opens a follow-up after `ATTEMPTS_BEFORE_ALERT` attempts. A success closes it.
    """
    # Stored in `FollowUp.key`, so renaming a model would orphan its open follow-ups.
    key = f"{type(row).__name__} {row.pk}"
    try:
        yield
    except LeaseLost:
        raise
    except Exception as error:
        if not isinstance(error, ServiceUnavailable):
            logger.exception("sync of %s failed", key)
        if alert_summary and row.attempts >= ATTEMPTS_BEFORE_ALERT:
            cause = error if isinstance(error, ServiceUnavailable) else type(error).__name__
            open_alert(key, f"{alert_summary} Every attempt has failed ({cause}), and we keep trying.")
        release_lease(row, compute_retry_time(row.attempts))
    else:
        close_alert(key)
