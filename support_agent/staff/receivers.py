"""Records sign-ins and credential changes in the journal, and authentication state in the session."""

import time
from typing import Any

from allauth.account import signals as account_signals
from allauth.mfa import signals as mfa_signals
from django.contrib.auth import signals as auth_signals
from django.dispatch import receiver
from django.http import HttpRequest

from approvals.journal.services import record_entry
from support_agent.staff.models import User
from support_agent.staff.selectors import find_user_by_username

SECOND_FACTOR_SESSION_KEY = "second_factor_shown"
SIGN_IN_TIME_SESSION_KEY = "signed_in_at"
CREDENTIAL_CHANGE_OUTCOMES = {
    account_signals.password_changed: "password_set",
    account_signals.password_set: "password_set",
    mfa_signals.authenticator_added: "second_factor_added",
    mfa_signals.authenticator_removed: "second_factor_removed",
    mfa_signals.authenticator_reset: "second_factor_reset",
}


@receiver(account_signals.user_logged_in)
def on_sign_in(request: HttpRequest, user: User, **_: Any) -> None:
    request.session[SIGN_IN_TIME_SESSION_KEY] = time.time()
    factor = "second" if request.session.get(SECOND_FACTOR_SESSION_KEY) else "password"
    record_entry("sign_in", actor=user.actor, outcome="succeeded", data={"user": user.username, "factor": factor})


@receiver(account_signals.user_logged_out)
def on_sign_out(user: User, **_: Any) -> None:
    record_entry("sign_in", actor=user.actor, outcome="signed_out", data={"user": user.username})


@receiver(auth_signals.user_login_failed)
def on_password_failure(credentials: dict[str, str], **_: Any) -> None:
    """An unknown username is not recorded, because it may be a password entered in the wrong field."""
    _record_failed_sign_in(find_user_by_username(credentials.get("username", "")), "password")


@receiver(mfa_signals.authentication_failed)
def on_second_factor_failure(user: User, **_: Any) -> None:
    _record_failed_sign_in(user, "second")


@receiver([mfa_signals.authenticator_used, mfa_signals.authenticator_added])
def on_second_factor_verified(request: HttpRequest, **_: Any) -> None:
    request.session[SECOND_FACTOR_SESSION_KEY] = True


@receiver(list(CREDENTIAL_CHANGE_OUTCOMES))
def on_credential_change(signal: Any, request: HttpRequest, user: User, authenticator: Any = None, **_: Any) -> None:
    if signal is mfa_signals.authenticator_removed:
        request.session.pop(SECOND_FACTOR_SESSION_KEY, None)
    data = {"user": user.username}
    if authenticator:
        data["factor"] = authenticator.type
    record_entry("staff", actor=user.actor, outcome=CREDENTIAL_CHANGE_OUTCOMES[signal], data=data)


def _record_failed_sign_in(user: User | None, factor: str) -> None:
    data = {"user": user and user.username, "factor": factor}
    record_entry("sign_in", actor="anonymous", outcome="failed", data=data)
