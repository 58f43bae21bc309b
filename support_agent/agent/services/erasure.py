"""Erases a customer's text, photos and contact details.

Amounts, decisions and timestamps are kept, and the journal still verifies.
"""

from dataclasses import asdict, dataclass

from django.db import connection, transaction
from django.utils import timezone

from approvals.exceptions import Conflict
from approvals.journal.models import Entry
from approvals.journal.services import journal_transaction, record_entry
from approvals.journal.verification.verifier import ERASURE_ENTRY
from approvals.models import Action, FollowUp
from approvals.services.follow_ups import ESCALATION_FOLLOW_UP, close_follow_up
from approvals.services.proposals import withdraw_action
from approvals.states import UNSENT_STATES
from support_agent.agent.llm.reply_check import WITHHELD_KIND
from support_agent.agent.models import Conversation, Photo
from support_agent.agent.selectors.erasure import list_erasure_blockers
from support_agent.shop.models import Customer, Order
from support_agent.shop.signals import pre_erase


@dataclass(frozen=True)
class ErasureSummary:
    """Counts of affected rows. The field names are stored as keys in the journal."""

    conversations: int
    entries: int
    photos: int
    orders: int
    withdrawn: int


def erase_customer(customer: Customer, *, actor: str) -> ErasureSummary:
    """Runs in one transaction. Raises `Conflict`, listing each blocker, while unfinished work needs the data."""
    with journal_transaction():
        conversations = Conversation.objects.filter(customer=customer)
        orders = Order.objects.filter(customer=customer)
        actions = Action.objects.filter(owner=customer.pk)
        for queryset in (conversations, orders, actions):  # the global lock order
            list(queryset.select_for_update(no_key=True).order_by("pk").values_list("pk"))
        customer = Customer.objects.select_for_update(no_key=True).get(pk=customer.pk)
        if blockers := list_erasure_blockers(customer):
            raise Conflict(f"This customer cannot be erased yet, and nothing was changed. {' '.join(blockers)}")

        withdrawn_actions = [
            withdraw_action(action, action.digest, actor=actor) for action in actions.filter(state__in=UNSENT_STATES)
        ]
        pre_erase.send(Customer, customer=customer)
        # Clearing `claim` revokes the lease, so a running turn can store nothing.
        conversation_count = conversations.update(claim=None, due_at=None, taken_over_by=None, awaits_answer=False)
        _close_conversation_follow_ups(customer, actor)
        for action in actions:
            actions.filter(pk=action.pk).update(**_build_redacted_fields(action))
        entries = Entry.objects.filter(content__isnull=False)
        entry_count = entries.filter(chain__in=conversations.values("pk")).update(content=None, salt=None)
        entry_count += entries.filter(owner=customer.pk).update(content=None, salt=None)
        summary = ErasureSummary(
            conversations=conversation_count,
            entries=entry_count,
            photos=Photo.objects.filter(conversation__in=conversations).only("pk").delete()[0],
            orders=orders.update(shipping_address=None, shipments=[], note=""),
            withdrawn=len(withdrawn_actions),
        )
        Customer.objects.filter(pk=customer.pk).update(email=None, name="", erased_at=timezone.now())
        record_entry(ERASURE_ENTRY, actor=actor, owner=customer.pk, outcome="erased", data=asdict(summary))
        transaction.on_commit(_truncate_write_ahead_log, robust=True)
    return summary


def _build_redacted_fields(action: Action) -> dict[str, object]:
    summary = f"{action.tool.replace('_', ' ').capitalize()} on order {action.subject} (details erased)"
    return {
        "arguments": {"order_id": action.subject},
        "preview": {"summary": summary},
        "explanation": "",
        "request_keys": [],
    }


def _close_conversation_follow_ups(customer: Customer, actor: str) -> None:
    """Staff cannot reply to an erased customer. Follow-ups about money stay open."""
    follow_ups = FollowUp.objects.filter(closed_at=None, kind__in=[ESCALATION_FOLLOW_UP, WITHHELD_KIND])
    for follow_up in follow_ups.filter(chain__in=customer.conversations.values("pk")):
        close_follow_up(follow_up.kind, follow_up.key, actor=actor)


def _truncate_write_ahead_log() -> None:
    """SQLite zeroes deleted content, but older copies of the pages stay in the WAL until it is truncated."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
