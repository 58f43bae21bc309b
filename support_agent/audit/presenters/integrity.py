"""Template context for the integrity page."""

from typing import Any

from approvals.journal.hashing import format_seal_receipt
from approvals.journal.seals import find_sealing_error, get_latest_seal, get_public_key
from approvals.journal.verification.selectors import get_latest_verification


def build_integrity_context() -> dict[str, Any]:
    seal = get_latest_seal()
    return {
        "verification": get_latest_verification(),
        "seal": seal,
        "receipt": seal and format_seal_receipt(seal.to_record()),
        "sealing_error": find_sealing_error(seal),
        "public_key": get_public_key(),
    }
