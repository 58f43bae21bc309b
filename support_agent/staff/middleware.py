from collections.abc import Callable
from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.deprecation import MiddlewareMixin

from support_agent.staff.receivers import SECOND_FACTOR_SESSION_KEY


class RequireSecondFactorMiddleware(MiddlewareMixin):
    """With `REQUIRE_MFA`, redirects a session that was authenticated only by password to TOTP enrollment."""

    EXEMPT_PATH_PREFIXES = ("/accounts/", "/api/", "/chat/")

    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: Any) -> HttpResponse | None:
        if (
            not settings.REQUIRE_MFA
            or not request.user.is_authenticated
            or request.session.get(SECOND_FACTOR_SESSION_KEY)
        ):
            return None
        if is_mfa_enabled(request.user):  # enrolled in another session after this one signed in
            auth.logout(request)
            return redirect_to_login(request.get_full_path())
        if request.path.startswith(self.EXEMPT_PATH_PREFIXES):
            return None
        if not len(messages.get_messages(request)):
            messages.info(request, "This shop requires a second factor. Set one up to go on.")
        return redirect("mfa_activate_totp")
