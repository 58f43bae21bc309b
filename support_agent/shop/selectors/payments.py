from collections.abc import Collection, Iterable

from django.db.models import Q, QuerySet

from approvals.db import sql
from support_agent.shop.gateways import ProviderRefund
from support_agent.shop.models import MANUAL_PROVIDER, Payment, Refund

PROVIDER_REFUND_KINDS = [Refund.Kind.CARD, Refund.Kind.EXTERNAL]


def filter_payments_by_reference(provider: str, references: Collection[str]) -> QuerySet[Payment]:
    # Each branch repeats the condition of the partial index that serves it.
    by_reference = Q(reference__in=references) & ~Q(provider=MANUAL_PROVIDER)
    by_charge = Q(charge_id__in=references) & ~Q(charge_id="")
    return Payment.objects.filter(by_reference | by_charge, provider=provider)


def filter_stored_refunds(refunds: Iterable[ProviderRefund]) -> QuerySet[Refund]:
    return Refund.objects.filter(kind__in=PROVIDER_REFUND_KINDS, reference__in=[refund.id for refund in refunds])


def list_order_payments(order_number: str) -> list[Payment]:
    return sql.select_rows(Payment, "order_id = %s ORDER BY id", order_number)


def find_step_refund(step_key: str) -> Refund | None:
    return sql.select_first_row(Refund, "tag = %s", step_key)
