"""The journal's hashes and digests. This module does not import Django, so that `verify_export` runs without it."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

# One line of an export, such as an entry or a seal. It holds only JSON values, with bytes encoded as hex.
type ArchiveRecord = Mapping[str, Any]

ENTRY_FIELDS = ("chain", "seq", "at", "kind", "actor", "owner", "subject", "action", "tool", "outcome", "data")
SEAL_FIELDS = ("number", "at", "public_key", "previous", "heads", "covered", "restart")


def serialize_canonical(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))


def compute_content_digest(salt: bytes, content: str) -> bytes:
    """The salt is erased with `content`, so that `content` cannot be recovered from the digest by brute force."""
    return hashlib.sha256(salt + content.encode()).digest()


def compute_entry_hash(entry: ArchiveRecord, previous_hash: str) -> bytes:
    fields = [*(entry[name] for name in ENTRY_FIELDS), entry["content_digest"], previous_hash]
    return hashlib.sha256(serialize_canonical(fields).encode()).digest()


def compute_seal_digest(seal: ArchiveRecord) -> bytes:
    return hashlib.sha256(serialize_canonical(["seal", *(seal[name] for name in SEAL_FIELDS)]).encode()).digest()


def format_seal_receipt(seal: ArchiveRecord) -> str:
    """Stored outside the database, a receipt later proves that `seal` and all earlier seals are unchanged."""
    return f"{seal['number']}:{compute_seal_digest(seal).hex()[:32]}"
