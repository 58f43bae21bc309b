"""Compares the stored refunds with the provider's, in both directions, and stores any update that was missed.

One listing of the provider's refunds identifies the suspect payments. Only those are fetched again, and only that fetch
is trusted, so a refund that is created during the comparison is not reported as a difference.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, field
from datetime import datetime, timedelta
from itertools import batched

from django.utils import timezone

from approvals.db.counters import increment_counter
from approvals.journal.hashing import serialize_canonical
from approvals.journal.models import GENERAL_CHAIN, Entry
from approvals.journal.services import journal_transaction, record_entry
from approvals.services.follow_ups import open_follow_up
from approvals.steps import StepStatus
from support_agent.core.money import format_money
from support_agent.shop.exceptions import UnknownPayment
from support_agent.shop.gateways import PaymentGateway, ProviderRefund, get_configured_payment_gateways
from support_agent.shop.models import Payment, Refund
from support_agent.shop.selectors.payments import (
    PROVIDER_REFUND_KINDS,
    filter_payments_by_reference,
    filter_stored_refunds,
)
from support_agent.shop.services.payments import sync_charge

RECONCILIATION_ENTRY = "reconciliation"
RECONCILIATION_FOLLOW_UP = "reconcile"
# Only an entry by `SCHEDULER_ACTOR` counts as the daily run, so an aborted run is retried.
SCHEDULER_ACTOR = "system"
ABORTED_RUN_ACTOR = "unfinished run"
RECONCILIATION_DAYS = 45  # a card refund can fail up to 30 days after it was made
BATCH_SIZE = 200


@dataclass(frozen=True, order=True)
class Difference:
    order: str
    payment: str
    refund: str
    problem: str

    def __str__(self) -> str:
        return f"Order {self.order or 'unknown'}, payment {self.payment}, refund {self.refund}: {self.problem}"


@dataclass
class ReconciliationReport:
    checked: int = 0
    differences: list[Difference] = field(default_factory=list)


def reconcile_refunds(*, days: int = RECONCILIATION_DAYS, actor: str) -> ReconciliationReport:
    """Raises `ServiceUnavailable` if a provider cannot be read, after journaling the differences found so far."""
    report = ReconciliationReport()
    since = timezone.now() - timedelta(days=days)
    try:
        for provider, gateway in get_configured_payment_gateways().items():
            for payment_id in sorted(_find_suspect_payments(provider, gateway, since, report)):
                report.differences += _reconcile_payment(gateway, Payment.objects.get(pk=payment_id))
    except Exception:
        if report.differences:
            _record_report(report, ABORTED_RUN_ACTOR)
        raise
    _record_report(report, actor)
    return report


def reconcile_if_due() -> None:
    """Runs once a day, at any time that the scheduler is up. A failed or killed run is retried after an hour."""
    if not get_configured_payment_gateways():
        return
    runs = Entry.objects.filter(chain=GENERAL_CHAIN, kind=RECONCILIATION_ENTRY, actor=SCHEDULER_ACTOR)
    last_run = runs.order_by("-seq").first()
    if last_run and timezone.now() - last_run.at < timedelta(days=1):
        return
    if increment_counter(RECONCILIATION_ENTRY, 1, timedelta(hours=1)) == 1:
        reconcile_refunds(actor=SCHEDULER_ACTOR)


def _find_suspect_payments(
    provider: str, gateway: PaymentGateway, since: datetime, report: ReconciliationReport
) -> set[int]:
    """Returns the ids of the payments to fetch again. Adds the count and any orphaned tagged refund to `report`."""
    stored = Refund.objects.filter(payment__provider=provider, kind__in=PROVIDER_REFUND_KINDS, created_at__gte=since)
    unlisted_refunds = dict(stored.values_list("reference", "payment"))
    suspect_ids = set()
    for batch in batched(gateway.iter_refunds_since(since), BATCH_SIZE, strict=False):
        rows = {row.reference: row for row in filter_stored_refunds(batch)}
        references = {reference for refund in batch for reference in refund.payment_references}
        payment_ids = {
            reference: payment.pk
            for payment in filter_payments_by_reference(provider, references)
            for reference in (payment.reference, payment.charge_id)
        }
        for refund in batch:
            unlisted_refunds.pop(refund.id, None)
            row = rows.get(refund.id)
            owner_ids = {payment_ids[reference] for reference in refund.payment_references if reference in payment_ids}
            report.checked += bool(row or owner_ids or refund.tag)  # the rest belong to orders that are not stored
            if row is None or row.status != refund.status or _describe_difference(refund, row, row):
                suspect_ids |= {row.payment_id} if row and row.payment_id else owner_ids
            if refund.tag and not (row or owner_ids):
                problem = "It has our tag, but we have no record of it or of its payment."
                report.differences.append(Difference("", " ".join(refund.payment_references), refund.id, problem))
    report.checked += len(unlisted_refunds)
    return suspect_ids | set(unlisted_refunds.values())


def _reconcile_payment(gateway: PaymentGateway, payment: Payment) -> Iterator[Difference]:
    rows = Refund.objects.filter(order=payment.order_id, payment=payment, kind__in=PROVIDER_REFUND_KINDS)
    rows_before = {row.reference: row for row in rows.all()}
    try:
        provider_refunds = sync_charge(gateway, payment).refunds
    except UnknownPayment:
        provider_refunds = []
    rows_after = {row.reference: row for row in rows.all()}
    for refund in provider_refunds:
        row = rows_after.get(refund.id)
        if row and (problem := _describe_difference(refund, rows_before.get(refund.id), row)):
            yield Difference(payment.order_id, payment.reference, refund.id, problem)
    for refund_id in sorted(rows_before.keys() - {refund.id for refund in provider_refunds}):
        yield Difference(payment.order_id, payment.reference, refund_id, "We recorded it, but the provider has none.")


def _describe_difference(refund: ProviderRefund, before: Refund | None, after: Refund) -> str:
    """Compares `refund` with its row `before` and `after` the sync. Returns "" if there is no difference.

    A pending refund that has since succeeded is not a difference, nor is one of ours that a worker has yet to record.
    """
    amount = format_money(refund.cents, after.currency)
    has_failed = refund.status == StepStatus.FAILED
    if refund.tag and after.kind == Refund.Kind.EXTERNAL and not has_failed:
        return f"{amount} was paid under our tag, but no request accounts for it. It may be a second payment."
    if refund.cents != after.amount_cents:
        return f"The provider says {amount}, and we recorded {format_money(after.amount_cents, after.currency)}."
    if before is None:
        was_missed = after.kind == Refund.Kind.EXTERNAL and not has_failed
        return f"{amount} was refunded elsewhere, and we had not heard. It is now recorded." if was_missed else ""
    if has_failed and before.status == StepStatus.SUCCEEDED:
        return f"The refund of {amount} has failed, and we had not heard. It is now recorded."
    if StepStatus(before.status).is_later_than(refund.status):
        return f"The provider says {refund.status}, and we recorded {before.status}."
    return ""


def _record_report(report: ReconciliationReport, actor: str) -> None:
    with journal_transaction():
        record_entry(
            RECONCILIATION_ENTRY,
            actor=actor,
            outcome="differences" if report.differences else "clean",
            data=asdict(report),
        )
        if differences := sorted(report.differences):
            # The key is a digest of the differences, so a run that finds the same ones reuses the open follow-up.
            serialized = serialize_canonical([astuple(difference) for difference in differences])
            key = hashlib.sha256(serialized.encode()).hexdigest()[:16]
            suffix = f" The audit log lists {len(differences) - 1} more." if len(differences) > 1 else ""
            summary = f"Our records differed from the provider's. {differences[0]}{suffix}"
            open_follow_up(RECONCILIATION_FOLLOW_UP, key, summary)
