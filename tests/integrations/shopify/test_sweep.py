"""The sweep enqueues tasks by name, so a renamed task would otherwise fail only in a running worker."""

from unittest import mock

from django.utils import timezone

from support_agent.integrations.shopify import tasks
from support_agent.integrations.shopify.models import Erasure, Feed, OrderLink, ProductLink
from support_agent.shop.services.customers import get_or_create_customer


def test_the_sweep_enqueues_a_registered_task_for_each_due_row(merchant):
    now = timezone.now()
    erasure = Erasure.objects.create(customer=get_or_create_customer("ada@example.org"), due_at=now)
    Feed.objects.create(pk="orders", due_at=now)
    OrderLink.objects.create(pk=1, due_at=now)
    ProductLink.objects.create(pk=2, due_at=now)

    with mock.patch("support_agent.integrations.shopify.services.sweep.enqueue_on_commit") as enqueue:
        tasks.sweep_shopify()

    assert enqueue.call_args_list == [
        mock.call(tasks.process_erasure.name, erasure.pk),
        mock.call(tasks.sync_feed.name, "orders"),
        mock.call(tasks.sync_order.name, 1),
        mock.call(tasks.sync_product.name, 2),
    ]
