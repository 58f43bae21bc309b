import time
from typing import Any

from allauth.account import app_settings
from allauth.account.adapter import DefaultAccountAdapter
from django.http import HttpRequest

from support_agent.staff.receivers import SIGN_IN_TIME_SESSION_KEY


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "That name and password do not match.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def is_reauthentication_required(self, **kwargs: Any) -> bool:
        """A recent sign-in counts as reauthentication. Otherwise MFA enrollment would ask for the password again."""
        seconds_since_sign_in = time.time() - self.request.session.get(SIGN_IN_TIME_SESSION_KEY, 0)
        is_recent = seconds_since_sign_in < app_settings.REAUTHENTICATION_TIMEOUT
        return not is_recent and super().is_reauthentication_required(**kwargs)

    def add_message(self, request: HttpRequest, level: int, template: str = "", *args: Any, **kwargs: Any) -> None:
        if template != "account/messages/logged_in.txt":  # redundant: the page header shows the signed-in user
            super().add_message(request, level, template, *args, **kwargs)
