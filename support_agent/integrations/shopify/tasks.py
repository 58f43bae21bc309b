from celery import shared_task

from approvals.jobs.schedule import periodic_task, sweep_task
from support_agent.integrations.shopify.services.feeds import sync_feed_if_due
from support_agent.integrations.shopify.services.privacy import erase_if_due
from support_agent.integrations.shopify.services.sweep import enqueue_due_jobs
from support_agent.integrations.shopify.services.sync import sync_order_if_due, sync_product_if_due
from support_agent.integrations.shopify.services.webhooks import register_webhooks_if_connected


@shared_task
def sync_order(pk: str) -> None:
    sync_order_if_due(int(pk))


@shared_task
def sync_product(pk: str) -> None:
    sync_product_if_due(int(pk))


@shared_task
def sync_feed(name: str) -> None:
    sync_feed_if_due(name)


@shared_task
def process_erasure(pk: str) -> None:
    erase_if_due(int(pk))


@sweep_task
def sweep_shopify() -> None:
    enqueue_due_jobs()


@periodic_task(3600)
def refresh_webhooks() -> None:
    register_webhooks_if_connected()
