"""Verification of the stored journal: synchronous for `verify_log`, and on a worker for the integrity page."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import asdict

from django.db.models import Max, Subquery, Sum
from django.utils import timezone

from approvals.jobs.broker import enqueue_on_commit
from approvals.jobs.leases import acquire_lease, lock_leased_row, release_lease
from approvals.journal.hashing import ArchiveRecord
from approvals.journal.models import Chain, Seal, Verification
from approvals.journal.seals import (
    RESTART_HINT,
    find_sealing_error,
    get_latest_seal,
    get_public_key,
    read_stored_receipts,
)
from approvals.journal.selectors.archive import BATCH_SIZE, estimate_entry_count, iter_archive_records
from approvals.journal.services import journal_transaction, record_entry
from approvals.journal.verification.verifier import VerificationReport, verify_records

RUN_VERIFICATION_TASK = "approvals.journal.tasks.run_verification"


def verify_journal(
    receipts: Collection[str] = (), on_progress: Callable[[int], object] = lambda percent: None
) -> VerificationReport:
    records = _iter_records_with_progress(on_progress)
    report = verify_records(records, get_public_key(), [*read_stored_receipts(), *receipts])
    if not report.problems and (problem := find_seal_count_mismatch()):
        report.add_problem(problem)
    if report.problems and find_sealing_error(get_latest_seal()):
        report.notes.append(f"Sealing has stopped. {RESTART_HINT}")
    return report


def find_seal_count_mismatch() -> str:
    """Returns a problem if the sum of `Chain.sealed_length` differs from the latest seal's `covered`.

    This detects deleted seals on a host with no stored receipt, and a `sealed_length` raised to exclude entries from
    sealing.
    """
    latest_covered = Subquery(Seal.objects.order_by("-number").values("covered")[:1])
    # One statement reads one snapshot, so a concurrent seal is included in both counts or in neither.
    counts = Chain.objects.aggregate(marked=Sum("sealed_length", default=0), covered=Max(latest_covered, default=0))
    if counts["marked"] == counts["covered"]:
        return ""
    return "{marked:,} entries are marked as sealed, but the seals cover {covered:,}.".format(**counts)


def request_verification(actor: str) -> None:
    """Creates a verification job, unless one is already running."""
    with journal_transaction():
        defaults = {"actor": actor, "due_at": timezone.now()}
        verification, _ = Verification.objects.get_or_create(running=True, defaults=defaults)
        enqueue_on_commit(RUN_VERIFICATION_TASK, verification.pk)


def process_verification(pk: int) -> None:
    with acquire_lease(Verification, pk) as verification:
        if verification is None:
            return
        report = verify_journal(on_progress=lambda percent: Verification.objects.filter(pk=pk).update(percent=percent))
        with journal_transaction():
            release_lease(lock_leased_row(verification), None, running=False, report=asdict(report))
            outcome = "broken" if report.problems else "intact"
            record_entry("verification", actor=verification.actor, outcome=outcome, data=asdict(report))


def _iter_records_with_progress(on_progress: Callable[[int], object]) -> Iterator[ArchiveRecord]:
    total_count = max(estimate_entry_count(), 1)
    report_interval = max(total_count // 100, BATCH_SIZE)
    entry_count = 0
    for record in iter_archive_records():
        if record["type"] == "entry":
            entry_count += 1
            if entry_count % report_interval == 0:
                on_progress(min(100 * entry_count // total_count, 99))
        yield record
