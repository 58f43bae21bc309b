"""Single-pass verification of a whole journal, read from the database or from an export.

The records must be in this order: seals, chain heads, then the entries grouped by chain. Expected heads are kept in a
temporary SQLite database, so memory use does not grow with their number. This module does not import Django.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from approvals.journal.hashing import (
    ArchiveRecord,
    compute_content_digest,
    compute_entry_hash,
    compute_seal_digest,
    format_seal_receipt,
)

ERASURE_ENTRY = "erasure"  # the entry kind that justifies missing `content` in the entries of its `owner`
SALT_BYTES = 16
MAX_PROBLEMS = 20
UNSEALED = 0  # the seal number given to a head that comes from a `Chain` row instead of a seal


@dataclass
class VerificationReport:
    """Stored through `asdict` in `Verification.report` and in the journal, so a field is never renamed."""

    entries: int = 0
    unsealed: int = 0
    erased: int = 0
    # The newest seal's time and receipt.
    sealed_at: str = ""
    receipt: str = ""
    problem_count: int = 0
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_problem(self, problem: str) -> None:
        self.problem_count += 1
        if len(self.problems) < MAX_PROBLEMS:
            self.problems.append(problem)

    def __str__(self) -> str:
        if self.problems:
            omitted_count = self.problem_count - len(self.problems)
            lines = ["The log is NOT intact.", *self.problems]
            if omitted_count:
                lines.append(f"There are {omitted_count:,} more.")
        else:
            lines = [f"The log is intact: {self.entries:,} entries, {self.unsealed:,} of them not yet sealed."]
            if self.receipt:
                lines.append(f"Receipt of the newest seal ({self.sealed_at}): {self.receipt}")
        return "\n".join(lines + self.notes)


def verify_records(
    records: Iterable[ArchiveRecord], public_key: str, receipts: Collection[str] = ()
) -> VerificationReport:
    with closing(sqlite3.connect("")) as heads_db:
        verifier = _Verifier(heads_db, set(receipts))
        try:
            verifier.verify_chains(records)
        except (AttributeError, LookupError, TypeError, ValueError, OverflowError, sqlite3.ProgrammingError) as error:
            problem = f"The record after {verifier.position} cannot be read ({type(error).__name__})."
            verifier.report.add_problem(problem)
        else:
            verifier.verify_end_state(public_key)
        return verifier.report


def has_valid_signature(seal: ArchiveRecord) -> bool:
    """Verifies against `seal["public_key"]`. The caller must check that this is the expected key."""
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(seal["public_key"]))
        key.verify(bytes.fromhex(seal["signature"]), compute_seal_digest(seal))
    except InvalidSignature, ValueError:
        return False
    return True


def describe_wrong_key(actual_key: str, expected_key: str) -> str:
    return (
        f"The newest seal is signed with the key {actual_key}, not with {expected_key}. "
        "Either the seal key was changed, or the seals were forged."
    )


def describe_missing_seal(receipt: str) -> str:
    return f"Seal {receipt} is gone. Either seals were removed, or the database was restored from a backup."


class _Verifier:
    def __init__(self, heads_db: sqlite3.Connection, receipts: set[str]) -> None:
        self.heads_db = heads_db
        self.unseen_receipts = receipts
        self.report = VerificationReport()
        self.position = "the start"  # describes the last entry or seal read, for problem messages
        self.has_end_record = False
        self.latest_seal: ArchiveRecord | None = None
        self.first_erased_positions: dict[int | None, str] = {}
        self.erased_owners: set[int] = set()
        heads_db.execute("CREATE TABLE heads (chain, seq, seal, hash, UNIQUE (chain, seq, seal) ON CONFLICT IGNORE)")

    def verify_chains(self, records: Iterable[ArchiveRecord]) -> None:
        for chain, entries in groupby(self.iter_entries(records), lambda entry: entry["chain"]):
            statement = "SELECT seq, seal, hash FROM heads WHERE chain = ? ORDER BY seq, seal"
            heads = self.heads_db.execute(statement, [chain])
            if problem := self.find_chain_problem(chain, entries, heads):
                self.report.add_problem(problem)
            heads.close()
            self.heads_db.execute("DELETE FROM heads WHERE chain = ?", [chain])

    def iter_entries(self, records: Iterable[ArchiveRecord]) -> Iterator[ArchiveRecord]:
        for record in records:
            self.has_end_record = record["type"] == "end"
            if record["type"] == "entry":
                self.track_entry(record)
                yield record
            elif record["type"] == "seal":
                self.verify_seal(record)
            elif record["type"] == "head":
                self.store_expected_heads([(record["chain"], record["length"], record["hash"])], UNSEALED)

    def track_entry(self, entry: ArchiveRecord) -> None:
        self.report.entries += 1
        self.position = f"entry {entry['seq']} of chain {entry['chain']} (id {entry['id']})"
        if entry["kind"] == ERASURE_ENTRY and entry["owner"] is not None:
            self.erased_owners.add(entry["owner"])
        if entry["content"] is None and entry["content_digest"]:
            self.report.erased += 1
            self.first_erased_positions.setdefault(entry["owner"], self.position)

    def verify_seal(self, seal: ArchiveRecord) -> None:
        previous_seal = self.latest_seal
        number = seal["number"]
        if previous_seal:
            expected_link = (previous_seal["number"] + 1, compute_seal_digest(previous_seal).hex())
        else:
            expected_link = (1, "")
        if not has_valid_signature(seal):
            self.report.add_problem(f"Seal {number} was edited: its signature does not match.")
        elif (number, seal["previous"]) != expected_link:
            self.report.add_problem(f"The seal before seal {number} was removed or replaced.")
        elif previous_seal and previous_seal["public_key"] != seal["public_key"] and not seal["restart"]:
            self.report.add_problem(f"Seal {number} is signed with another key than the one before it.")
        if seal["restart"]:
            self.report.notes.append(f"An operator restarted the seals at {seal['at']}. {seal['restart']}")
        self.store_expected_heads(json.loads(seal["heads"]), number)
        self.latest_seal = seal
        self.position = f"seal {number}"
        self.report.sealed_at = seal["at"]
        self.report.receipt = format_seal_receipt(seal)
        self.unseen_receipts.discard(self.report.receipt)

    def store_expected_heads(self, heads: Iterable[tuple[str, int, str]], seal_number: int) -> None:
        rows = ((chain, length, seal_number, head_hash) for chain, length, head_hash in heads)
        self.heads_db.executemany("INSERT INTO heads VALUES (?, ?, ?, ?)", rows)

    def find_chain_problem(
        self, chain: str, entries: Iterator[ArchiveRecord], heads: Iterator[tuple[int, int, str]]
    ) -> str:
        """Returns the first problem in `chain`, or an empty string. `heads` must be ordered by `seq`."""
        previous_entry: ArchiveRecord = {"seq": 0, "id": 0, "hash": ""}
        sealed_seq = 0
        head = next(heads, None)
        for entry in entries:
            expected_seq = previous_entry["seq"] + 1
            if entry["seq"] != expected_seq:
                return f"Entry {expected_seq} of chain {chain} was removed or moved: {self.position} is in its place."
            if problem := _find_entry_problem(entry, previous_entry):
                return f"{self.position.capitalize()} {problem}."
            while head and head[0] <= entry["seq"]:
                _, seal_number, expected_hash = head
                if expected_hash != entry["hash"]:
                    head_source = "the chain's head" if seal_number == UNSEALED else f"seal {seal_number}"
                    span = f"Entry {sealed_seq + 1} of chain {chain}, or a later one up to entry {entry['seq']},"
                    return f"{span} was rewritten with fresh hashes: they no longer match {head_source}."
                if seal_number != UNSEALED:
                    sealed_seq = entry["seq"]
                head = next(heads, None)
            previous_entry = entry
        if head:
            return f"Entry {previous_entry['seq'] + 1} of chain {chain} and all after it were removed: the tail is cut."
        self.report.unsealed += previous_entry["seq"] - sealed_seq
        return ""

    def verify_end_state(self, public_key: str) -> None:
        if not self.has_end_record:
            self.report.add_problem(f"The file is cut short after {self.position}.")
            return
        # `verify_chains` deleted the heads of every chain that has entries.
        for chain, length in self.heads_db.execute("SELECT chain, max(seq) FROM heads GROUP BY chain"):
            problem = f"Entry 1 of chain {chain} and all after it were removed: it had {length:,} entries."
            self.report.add_problem(problem)
        for owner, position in self.first_erased_positions.items():
            if owner not in self.erased_owners:
                self.report.add_problem(f"{position.capitalize()} has lost its content, with no erasure on record.")
        # Each seal signs the digest of its predecessor, so checking the latest seal's key authenticates all of them.
        if self.latest_seal and self.latest_seal["public_key"] != public_key:
            self.report.add_problem(describe_wrong_key(self.latest_seal["public_key"], public_key))
        for receipt in sorted(self.unseen_receipts):
            self.report.add_problem(describe_missing_seal(receipt))


def _find_entry_problem(entry: ArchiveRecord, previous_entry: ArchiveRecord) -> str:
    if compute_entry_hash(entry, previous_entry["hash"]).hex() != entry["hash"]:
        return "was edited or moved: its hash does not match"
    if entry["id"] <= previous_entry["id"]:
        return "was moved: its id is out of order"
    if entry["content"] is not None:
        # The digest covers `salt + content`. Without the length check, a prefix of `content` could be moved to `salt`.
        salt = bytes.fromhex(entry["salt"] or "")
        if len(salt) != SALT_BYTES or compute_content_digest(salt, entry["content"]).hex() != entry["content_digest"]:
            return "was edited: its content does not match its digest"
    return ""
