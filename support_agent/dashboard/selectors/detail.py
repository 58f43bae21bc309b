"""The queries behind the inbox detail: the records of one action, conversation or follow-up."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db.models import Max, Q

from approvals.journal.models import Entry
from approvals.models import Action, FollowUp, Vote
from approvals.services.follow_ups import ESCALATION_FOLLOW_UP
from support_agent.agent.llm.reply_check import WITHHELD_KIND
from support_agent.agent.models import Conversation, Photo
from support_agent.shop.ledger import Ledger
from support_agent.shop.models import Order, Refund, Return, Variant
from support_agent.tools.builtin.escalate_to_human import EscalateToHuman

MAX_TIMELINE_ENTRIES = 40
MAX_PHOTOS = 24
MAX_FOLLOW_UPS = 50
NOTE_KIND = "note"


def find_conversation(chain: UUID) -> Conversation | None:
    return Conversation.objects.select_related("customer", "taken_over_by").filter(pk=chain).first()


def list_open_follow_ups(
    *, action: Action | None, conversation: Conversation | None, selected: FollowUp | None
) -> list[FollowUp]:
    """Returns `selected`, then `action`'s follow-ups and `conversation`'s that are escalations or have no action."""
    condition = Q(pk=selected.pk) if selected else Q(pk__in=[])
    if action:
        condition |= Q(action=action)
    if conversation:
        condition |= Q(chain=conversation.pk) & (Q(action=None) | Q(kind=ESCALATION_FOLLOW_UP))
    follow_ups = FollowUp.objects.filter(condition, closed_at=None)[:MAX_FOLLOW_UPS]
    return sorted(follow_ups, key=lambda follow_up: (follow_up != selected, follow_up.pk))


def get_action_ledger(action: Action) -> Ledger:
    return Ledger.from_order(Order.objects.get(pk=action.subject))


def list_refunds(order: Order) -> list[Refund]:
    return list(order.refunds.order_by("created_at"))


def list_votes(action: Action) -> list[Vote]:
    return list(action.votes.select_related("voter").order_by("at"))


def find_return(action: Action) -> Return | None:
    return Return.objects.filter(action=action).first()


def list_timeline_entries(action: Action) -> list[Entry]:
    """Returns the latest `MAX_TIMELINE_ENTRIES`, oldest first."""
    entries = Entry.objects.filter(action=action.pk, kind__in=["action", "decision", "provider_call"])
    newest_first = entries.exclude(outcome="read").order_by("-at", "-seq")[:MAX_TIMELINE_ENTRIES]
    return list(reversed(newest_first))


def find_previous_action_time(action: Action) -> datetime | None:
    """Returns `created_at` of the same customer's previous action."""
    earlier_actions = Action.objects.filter(owner=action.owner, created_at__lt=action.created_at)
    created_at: datetime | None = earlier_actions.aggregate(latest=Max("created_at"))["latest"]
    return created_at


def list_staff_entries(conversation: Conversation) -> list[Entry]:
    """Returns staff messages, and the entries that only staff see: notes, withheld replies and escalation calls."""
    internal = Q(kind__in=[NOTE_KIND, WITHHELD_KIND]) | Q(kind="tool_call", tool=EscalateToHuman.name, outcome="ok")
    staff_messages = Q(kind="message", actor__startswith="staff:")
    return list(Entry.objects.filter(internal | staff_messages, chain=conversation.pk))


def list_photos(chains: Collection[UUID]) -> list[Photo]:
    return list(Photo.objects.filter(conversation__in=chains).defer("jpeg").order_by("-created_at")[:MAX_PHOTOS])


def list_replacement_variants(order: Order) -> list[Variant]:
    """Returns the available variants of the products in `order`."""
    products = Variant.objects.filter(sku__in=[line["sku"] for line in order.lines]).values("product")
    return list(Variant.objects.filter(product__in=products, available=True).select_related("product").order_by("sku"))
