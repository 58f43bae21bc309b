import io
import json
import subprocess
import sys
from uuid import UUID

import pytest
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection
from django.db.models import F

from approvals.journal import seals
from approvals.journal.models import Chain, Entry, Seal
from approvals.journal.seals import SealingStopped, get_public_key, seal_chains
from approvals.journal.selectors import archive
from approvals.journal.selectors.archive import iter_archive_records
from approvals.journal.services import journal_transaction, record_entry
from approvals.journal.verification.services import verify_journal
from approvals.journal.verification.verifier import ERASURE_ENTRY, verify_records
from tests.support.database import drop_journal_triggers
from tests.support.harness import run_concurrently
from tests.support.processes import ROOT

CHAIN, OTHER_CHAIN = UUID(int=1), UUID(int=2)


def append_messages(chain, count=1):
    for _ in range(count):
        record_entry("message", actor="customer", chain=chain, owner=chain.int, content={"text": "Hello"})


def filter_entries(**filters):
    return Entry.objects.filter(chain=CHAIN, **filters)


def run_verify_log(*options):
    """Returns the command's exit status and output."""
    output = io.StringIO()
    try:
        call_command("verify_log", *options, stdout=output)
    except SystemExit as error:
        return error.code, output.getvalue()
    return 0, output.getvalue()


def assert_verification_fails(*options):
    status, output = run_verify_log(*options)
    assert status == 1, output
    return output


@pytest.fixture
def journal(db):
    """Seal 1 covers `CHAIN` up to seq 3, and seal 2 up to seq 5, its last entry. The triggers are dropped."""
    for count in (3, 2):
        append_messages(CHAIN, count)
        append_messages(OTHER_CHAIN)
        seal_chains()
    drop_journal_triggers()


def rehash_chain():
    """Recomputes the hashes of `CHAIN` and updates its `Chain` row to match."""
    head = b""
    for entry in filter_entries().order_by("seq"):
        entry.content_digest = entry.compute_content_digest()
        head = entry.hash = entry.compute_hash(head)
        entry.save()
    Chain.objects.filter(key=CHAIN).update(
        head=head, length=filter_entries().count(), sealed_length=filter_entries().count()
    )


def swap_column_values(column):
    second_value, third_value = filter_entries(seq__in=[2, 3]).order_by("seq").values_list(column, flat=True)
    for old_value, new_value in ((second_value, 10**9), (third_value, second_value), (10**9, third_value)):
        filter_entries(**{column: old_value}).update(**{column: new_value})


def move_content_into_salt():
    entry = filter_entries().get(seq=2)
    filter_entries(seq=2).update(salt=bytes(entry.salt) + entry.content[:3].encode(), content=entry.content[3:])


# name: (function that tampers, seq of the first invalid entry, expected message)
TAMPERINGS = {
    "edited actor": (lambda: filter_entries(seq=2).update(actor="staff:sam"), 2, "edited"),
    "edited time": (lambda: filter_entries(seq=2).update(at=filter_entries().get(seq=5).at), 2, "edited"),
    "edited content": (
        lambda: filter_entries(seq__gte=2).update(content='{"text":"Bye"}'),
        2,
        "content does not match",
    ),
    "content moved into the salt": (move_content_into_salt, 2, "content does not match"),
    "nulled content": (lambda: filter_entries(seq=3).update(content=None, salt=None), 3, "no erasure on record"),
    "removed": (lambda: filter_entries(seq=2).delete(), 2, "removed"),
    "reordered": (lambda: swap_column_values("seq"), 2, "moved"),
    "reordered ids": (lambda: swap_column_values("id"), 3, "moved"),
    "truncated": (lambda: (filter_entries(seq__gte=4).delete(), rehash_chain()), 4, "tail is cut"),
    "truncated unsealed tail": (lambda: (append_messages(CHAIN), filter_entries(seq=6).delete()), 6, "tail is cut"),
    "deleted conversation": (
        lambda: (filter_entries().delete(), Chain.objects.filter(key=CHAIN).delete()),
        1,
        "removed",
    ),
    "rewritten": (lambda: (filter_entries(seq=4).update(content='{"text":"Bye"}'), rehash_chain()), 4, "fresh hashes"),
}


@pytest.mark.parametrize("name", TAMPERINGS)
def test_tampering_is_detected_before_and_after_a_later_seal(journal, name):
    tamper, seq, expected_message = TAMPERINGS[name]
    assert run_verify_log()[0] == 0

    tamper()

    for _ in ("immediately", "after another seal"):
        first_problem = assert_verification_fails().splitlines()[1]
        assert first_problem.startswith(f"Entry {seq} of chain {CHAIN}")
        assert expected_message in first_problem
        append_messages(OTHER_CHAIN)
        seal_chains()


def test_triggers_reject_updating_or_deleting_an_entry(db):
    append_messages(CHAIN)
    entries = filter_entries()
    for change in (entries.delete, lambda: entries.update(actor="x"), lambda: entries.update(content="{}")):
        with pytest.raises(DatabaseError, match="append-only"):
            change()


def test_an_edited_or_deleted_seal_is_detected(journal):
    Seal.objects.filter(number=1).update(heads="[]")
    assert "Seal 1 was edited" in assert_verification_fails()
    Seal.objects.filter(number=1).update(heads="not JSON")
    assert "cannot be read" in assert_verification_fails()
    Seal.objects.filter(number=1).delete()
    assert "The seal before seal 2 was removed" in assert_verification_fails()


def test_deleting_the_latest_seal_and_its_entries_is_detected_by_a_receipt(journal, settings):
    receipt = verify_journal().receipt
    Seal.objects.filter(number=2).delete()
    filter_entries(seq__gte=4).delete()
    rehash_chain()
    Chain.objects.filter(key=OTHER_CHAIN).update(sealed_length=1)

    assert f"Seal {receipt} is gone" in assert_verification_fails()
    with pytest.raises(SealingStopped, match="is gone"):
        seal_chains()

    next(settings.DATA_DIRECTORY.glob("last-seal-*")).unlink()
    seal_chains()
    assert f"Seal {receipt} is gone" in assert_verification_fails("--receipt", receipt)


def test_raising_sealed_length_without_a_seal_is_detected(journal):
    append_messages(CHAIN)
    Chain.objects.update(sealed_length=F("length"))

    assert "8 entries are marked as sealed, but the seals cover 7" in assert_verification_fails()


def test_a_changed_key_stops_sealing_until_a_journaled_restart(journal, settings):
    settings.SEAL_KEY = "another key"
    append_messages(CHAIN)

    assert all(text in assert_verification_fails() for text in ("the seal key was changed", "restart_seals"))
    with pytest.raises(SealingStopped):
        seal_chains()
    with pytest.raises(CommandError, match="--yes"):
        call_command("restart_seals")

    call_command("restart_seals", "--yes")
    status, output = run_verify_log()
    assert status == 0
    assert "An operator restarted the seals" in output
    assert ", 0 of them not yet" in output
    filter_entries(seq=1).update(actor="staff:sam")
    rehash_chain()
    assert "no longer match seal 1" in assert_verification_fails()


def test_seal_chains_makes_one_query_when_nothing_is_unsealed(journal, django_assert_num_queries):
    with django_assert_num_queries(1):
        seal_chains()


def test_concurrent_writers_and_sealers_cause_no_false_positive(db, monkeypatch):
    monkeypatch.setattr(archive, "BATCH_SIZE", 7)
    monkeypatch.setattr(seals, "MAX_HEADS_PER_SEAL", 2)

    def run_writer():
        for number in range(40):
            with journal_transaction():
                append_messages(UUID(int=number % 5))
                append_messages(UUID(int=number % 3))

    def run_sealer():
        for _ in range(25):
            seal_chains()

    def run_verifier():
        return [verify_journal().problems for _ in range(15)]

    *_, problems = run_concurrently(run_writer, run_writer, run_sealer, run_sealer, run_verifier)
    seal_chains()

    report = verify_journal()
    assert (any(problems), report.problems, report.entries, report.unsealed) == (False, [], 160, 0)


def test_an_erasure_during_verification_causes_no_false_positive(db):
    append_messages(CHAIN)
    record_entry("sign_in", actor="staff:sam")

    def iter_records_with_erasure(erasure_index):
        chain = UUID(int=erasure_index + 10)
        append_messages(chain)
        for index, record in enumerate(iter_archive_records()):
            yield record
            if index == erasure_index:
                Entry.objects.filter(chain=chain).update(content=None, salt=None)
                record_entry(ERASURE_ENTRY, actor="command", owner=chain.int)

    for erasure_index in range(20, -1, -1):
        assert verify_records(iter_records_with_erasure(erasure_index), get_public_key()).problems == []


def test_a_column_of_the_wrong_type_is_reported_as_a_problem(journal):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite stores text in a binary column")
    connection.cursor().execute("UPDATE journal_entry SET hash = 'text' WHERE seq = 4")

    assert "The record after entry 3" in assert_verification_fails()


def test_an_export_is_verified_with_only_the_public_key(harness, tmp_path):
    harness.start_chat(harness.create_order()).run_turn("My parcel is late")
    export_text = harness.auditor.get("/journal.jsonl").getvalue().decode()
    lines = export_text.splitlines(keepends=True)

    def run_verify_export(text, key=None):
        export_path = tmp_path / "journal.jsonl"
        export_path.write_text(text)
        module = [sys.executable, "-m", "approvals.journal.verify_export"]
        command = [*module, export_path, "--public-key", key or get_public_key()]
        process = subprocess.run(command, cwd=ROOT, env={}, capture_output=True, text=True)
        return f"{process.returncode} {process.stdout}{process.stderr}"

    assert run_verify_export(export_text).startswith("0 The log is intact")
    edited_text = export_text.replace("is late", "is here")
    assert run_verify_export(edited_text).startswith("1 The log is NOT intact.\nEntry 1 of chain")
    assert "signed with the key" in run_verify_export(export_text, "ab" * 32)
    assert "cut short" in run_verify_export("".join(lines[:-1]))
    assert "no seal" in run_verify_export("".join(line for line in lines if json.loads(line)["type"] != "seal"))
    filtered_text = harness.auditor.get("/journal.jsonl?kind=message").getvalue().decode()
    assert "made with no filter" in run_verify_export(filtered_text)
