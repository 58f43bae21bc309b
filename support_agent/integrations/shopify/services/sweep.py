"""Enqueues a task for each Shopify row with `due_at <= now`."""

from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import list_due_ids
from support_agent.integrations.shopify.checks import is_shopify_configured
from support_agent.integrations.shopify.models import Erasure, Feed
from support_agent.integrations.shopify.services.privacy import ERASE_TASK
from support_agent.integrations.shopify.services.sync import request_syncs_for_local_changes
from support_agent.integrations.shopify.services.sync_requests import SYNC_TASKS

SYNC_FEED_TASK = "support_agent.integrations.shopify.tasks.sync_feed"
# For each model. Syncs share their workers with refunds, so a backlog must not fill the queue.
MAX_SYNCS_PER_SWEEP = 25


def enqueue_due_jobs() -> None:
    for pk in list_due_ids(Erasure):  # also after the shop is disconnected
        enqueue_on_commit(ERASE_TASK, pk)
    if not is_shopify_configured():
        return
    for name in list_due_ids(Feed):
        enqueue_on_commit(SYNC_FEED_TASK, name)
    for model, task_name in SYNC_TASKS.items():
        for pk in list_due_ids(model)[:MAX_SYNCS_PER_SWEEP]:
            enqueue_on_commit(task_name, pk)
    request_syncs_for_local_changes()
