"""Sealing: signing the chain heads with a key derived from `SEAL_KEY`, which is not stored in the database."""

import hashlib
import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from django.conf import settings
from django.db import IntegrityError, connection, transaction
from django.db.models import F
from django.utils.crypto import salted_hmac

from approvals.journal.hashing import compute_seal_digest, format_seal_receipt, serialize_canonical
from approvals.journal.models import Chain, Seal
from approvals.journal.services import journal_transaction, record_entry
from approvals.journal.verification.verifier import describe_missing_seal, describe_wrong_key, has_valid_signature

MAX_HEADS_PER_SEAL = 500
RESTART_HINT = "If you know why, `restart_seals` goes on from here and leaves that on record."


class SealingStopped(Exception):
    """The existing seals failed a check, and a new seal would authenticate them by signing over them."""


def get_public_key() -> str:
    return _derive_private_key().public_key().public_bytes_raw().hex()


def get_latest_seal() -> Seal | None:
    return Seal.objects.order_by("-number").first()


def seal_chains() -> None:
    """Seals every chain with `length > sealed_length`. If there is none, this is one read of an empty partial index."""
    unsealed_chains = Chain.objects.filter(length__gt=F("sealed_length"))
    while unsealed_chains.exists():
        try:
            with transaction.atomic():
                # Lock in key order, as writers do, to prevent a deadlock.
                chains = list(unsealed_chains.select_for_update().order_by("key")[:MAX_HEADS_PER_SEAL])
                previous_seal = get_latest_seal()
                if error_message := find_sealing_error(previous_seal):
                    raise SealingStopped(f"Sealing has stopped. {error_message} {RESTART_HINT}")
                if chains:
                    _create_seal(chains, previous_seal)
        except IntegrityError:  # a concurrent sealer inserted this `Seal.number`, and continues the sealing
            return
        if len(chains) < MAX_HEADS_PER_SEAL:
            return


def find_sealing_error(latest_seal: Seal | None) -> str:
    """Returns why no seal may be appended after `latest_seal`, or an empty string."""
    if latest_seal and latest_seal.public_key != get_public_key():
        return describe_wrong_key(latest_seal.public_key, get_public_key())
    if latest_seal and not has_valid_signature(latest_seal.to_record()):
        return f"The signature of seal {latest_seal.number} does not match."
    for receipt in read_stored_receipts():
        seal = Seal.objects.filter(number=int(receipt.partition(":")[0])).first()
        if seal is None or format_seal_receipt(seal.to_record()) != receipt:
            return describe_missing_seal(receipt)
    return ""


def restart_seals(cause: str, *, actor: str) -> None:
    """Reseals every chain with the current key. Earlier seals are kept, and are still verified."""
    with journal_transaction():
        record_entry("seals", actor=actor, outcome="restarted", data={"cause": cause, "public_key": get_public_key()})
        Chain.objects.filter(pk__in=Chain.objects.select_for_update().order_by("key")).update(sealed_length=0)
        _create_seal([], get_latest_seal(), restart=cause)
    seal_chains()


def read_stored_receipts() -> list[str]:
    """Returns the receipt of the last seal that this host created, if any.

    It is stored in a file, so that deleting the newest seals from the database is detectable.
    """
    path = _get_receipt_path()
    return path.read_text().split() if path.exists() else []


def _create_seal(chains: list[Chain], previous_seal: Seal | None, *, restart: str = "") -> None:
    covered_count = previous_seal.covered if previous_seal and not restart else 0
    seal = Seal(
        number=previous_seal.number + 1 if previous_seal else 1,
        public_key=get_public_key(),
        previous=compute_seal_digest(previous_seal.to_record()).hex() if previous_seal else "",
        heads=serialize_canonical([[str(chain.key), chain.length, chain.head.hex()] for chain in chains]),
        covered=covered_count + sum(chain.length - chain.sealed_length for chain in chains),
        restart=restart,
    )
    seal.signature = _derive_private_key().sign(compute_seal_digest(seal.to_record())).hex()
    seal.save(force_insert=True)
    Chain.objects.filter(pk__in=[chain.pk for chain in chains]).update(sealed_length=F("length"))
    transaction.on_commit(lambda: _store_receipt(seal))


def _store_receipt(seal: Seal) -> None:
    with NamedTemporaryFile("w", dir=settings.DATA_DIRECTORY, delete=False) as temporary_file:
        temporary_file.write(format_seal_receipt(seal.to_record()))
        temporary_file.flush()
        os.fsync(temporary_file.fileno())
    Path(temporary_file.name).replace(_get_receipt_path())


def _get_receipt_path() -> Path:
    """The path depends on the database, so that switching to another one is not reported as a missing seal."""
    database = f"{connection.settings_dict['HOST']}/{Path(connection.settings_dict['NAME']).name}"
    return Path(settings.DATA_DIRECTORY, f"last-seal-{hashlib.sha256(database.encode()).hexdigest()[:8]}")


def _derive_private_key() -> Ed25519PrivateKey:
    seed = salted_hmac("approvals.journal.seals", "ed25519", settings.SEAL_KEY, algorithm="sha256")
    return Ed25519PrivateKey.from_private_bytes(seed.digest())
