"""Fills a database with a synthetic year, by copying its first refund: `python -m benchmarks.speed.history COUNT`."""

import random
import sys
from copy import copy
from datetime import timedelta
from uuid import uuid4

import django

django.setup()

from django.db import transaction  # noqa: E402
from django.utils import timezone  # noqa: E402

from approvals.db import sql  # noqa: E402
from approvals.journal.models import Chain, Entry  # noqa: E402
from approvals.models import Action  # noqa: E402
from support_agent.agent.models import Conversation  # noqa: E402
from support_agent.shop.models import Customer  # noqa: E402

BATCH_SIZE = 100
WAITING_ACTION_INTERVAL = 500
TOOLS = ["issue_refund", "issue_store_credit", "cancel_order", "change_address", "return_items", "exchange_items"]
# Ten of a real refund's entries, in their order.
ENTRY_SEQUENCE = [
    ("message", "needs_reply"),
    ("tool_call", "ok"),
    ("model_call", "kept"),
    ("verdict", "review"),
    ("action", "awaiting_customer"),
    ("action", "awaiting_approval"),
    ("decision", "approved"),
    ("action", "approved"),
    ("provider_call", "succeeded"),
    ("action", "succeeded"),
]


def copy_row(row, **changes):
    clone = copy(row)
    vars(clone).update(changes)
    return clone


class RefundTemplate:
    def __init__(self):
        self.action = Action.objects.filter(subject__startswith="B-").earliest("created_at")
        self.conversation, self.refund = Conversation.objects.get(pk=self.action.chain), self.action.refunds.get()
        self.order, self.payment = self.refund.order, self.refund.payment
        entries = Entry.objects.filter(chain=self.conversation.pk).order_by("seq")
        self.entries = [entries.filter(kind=kind, outcome=outcome)[0] for kind, outcome in ENTRY_SEQUENCE]

    def build_rows(self, index, customer, at, rng):
        """Returns one list of rows for each table."""
        number, tool, is_waiting = f"Y-{index}", rng.choice(TOOLS), index % WAITING_ACTION_INTERVAL == 0
        order = copy_row(self.order, number=number, key=f"y{index}", customer_id=customer.pk, placed_at=at)
        payment = copy_row(self.payment, order_id=number, reference=f"ch_{uuid4().hex}")
        conversation = copy_row(self.conversation, id=uuid4(), customer_id=customer.pk, created_at=at)
        timestamps = dict.fromkeys(["asked_at", "created_at", "confirmed_at", "decided_at", "changed_at"], at)
        action = copy_row(
            self.action, id=uuid4(), owner=customer.pk, subject=number, chain=conversation.pk, tool=tool, **timestamps
        )
        refund_fields = {
            "tag": f"{action.pk}:0",
            "reference": f"re_{uuid4().hex}",
            "created_at": at,
            "succeeded_at": at,
        }
        refunds = [copy_row(self.refund, order_id=number, action_id=action.pk, payment_id=None, **refund_fields)]
        if is_waiting:
            action.state, action.decided_at, refunds = "awaiting_approval", None, []
        entries, head, supervisor = [], b"", f"staff:supervisor-{rng.randrange(20)}"
        for seq, source in enumerate(self.entries, 1):
            entry = copy_row(
                source, chain=conversation.pk, seq=seq, at=at, owner=customer.pk, subject=source.subject and number
            )
            entry.actor = supervisor if source.actor.startswith("staff:") else source.actor
            if source.action:
                entry.action, entry.tool = action.pk, tool
            head = entry.hash = entry.compute_hash(head)
            entries.append(entry)
        chain = Chain(key=conversation.pk, length=len(entries), head=head, sealed_length=0)
        return [order], [payment], [conversation], [action], refunds, entries, [chain]


def generate_history(count):
    template, rng, now = RefundTemplate(), random.Random(1), timezone.now()
    for start in range(0, count, BATCH_SIZE):
        indexes = range(start, min(start + BATCH_SIZE, count))
        customers = [Customer(email=f"year{index}@example.org", name=f"Customer {index}") for index in indexes]
        copies = [
            template.build_rows(index, customer, now - timedelta(days=364 * (1 - index / count)), rng)
            for index, customer in zip(indexes, Customer.objects.bulk_create(customers), strict=True)
        ]
        with transaction.atomic():
            for table in zip(*copies, strict=True):
                sql.insert_rows([row for rows in table for row in rows])


if __name__ == "__main__":
    generate_history(int(sys.argv[1]))
