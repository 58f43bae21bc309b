"""Role checks for staff pages. The API's equivalents are in `api.permissions`."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponseBase

from support_agent.staff.models import User

type View = Callable[..., HttpResponseBase]


class StaffRequest(HttpRequest):
    user: User


def require_roles(roles: Collection[str]) -> Callable[[View], View]:
    """Checks `user.role` on every request, so a role change applies to existing sessions immediately."""

    def decorate_view(view: View) -> View:
        @login_required
        @wraps(view)
        def guarded_view(request: StaffRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            if request.user.role not in roles:
                raise PermissionDenied("Your role does not include this page.")
            return view(request, *args, **kwargs)

        return guarded_view

    return decorate_view
