"""API tokens. Only a hash is stored, so a copy of the database grants no API access."""

import hashlib
import secrets

from django.utils import timezone

from approvals.journal.services import journal_transaction, record_entry
from support_agent.staff.models import ApiToken, User
from support_agent.staff.selectors import find_user_by_token_digest

API_TOKEN_PREFIX = "sa_"
TOKEN_HINT_LENGTH = 9


def issue_api_token(user: User, *, actor: str = "command") -> str:
    secret = API_TOKEN_PREFIX + secrets.token_urlsafe(32)
    with journal_transaction():
        token = ApiToken.objects.create(user=user, digest=_hash_token(secret), hint=secret[:TOKEN_HINT_LENGTH])
        _record_token_entry(token, "token_issued", actor)
    return secret


def revoke_api_token(token: ApiToken, *, actor: str) -> None:
    with journal_transaction():
        if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
            _record_token_entry(token, "token_revoked", actor)


def find_user_by_token(token: str) -> User | None:
    return find_user_by_token_digest(_hash_token(token))


def _record_token_entry(token: ApiToken, outcome: str, actor: str) -> None:
    record_entry("staff", actor=actor, outcome=outcome, data={"user": token.user.username, "token": token.pk})


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
