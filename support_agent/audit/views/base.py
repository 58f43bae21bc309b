"""The decorator and the renderer that the audit pages share."""

from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET
from pydantic import ValidationError

from approvals.journal.selectors.search import JournalBusy
from support_agent.audit.filters import DateFilters
from support_agent.core.schemas import format_validation_error
from support_agent.policy.document import list_time_zones
from support_agent.staff.models import EXPORTER_ROLES, READER_ROLES
from support_agent.staff.permissions import StaffRequest, View, require_roles


def audit_page(
    error_template: str,
    *,
    roles: Collection[str] = READER_ROLES,
    build_error_context: Callable[[], dict[str, Any]] = dict,
) -> Callable[[View], View]:
    """Decorates a GET view. An invalid filter (400) or `JournalBusy` (503) renders `error_template` with the cause."""

    def decorate_view(view: View) -> View:
        @require_roles(roles)
        @require_GET
        @never_cache
        @wraps(view)
        def wrapped_view(request: StaffRequest, **kwargs: Any) -> HttpResponseBase:
            try:
                return view(request, **kwargs)
            except ValidationError as error:
                status, message = 400, format_validation_error(error).removeprefix("body: ")
            except JournalBusy as error:
                status, message = 503, str(error)
            context = {"error_message": message, **build_error_context()}
            return render_audit_page(request, error_template, DateFilters(), context, status)

        return wrapped_view

    return decorate_view


def render_audit_page(
    request: StaffRequest, template_name: str, filters: DateFilters, context: dict[str, Any], status: int = 200
) -> HttpResponse:
    base_context = {
        "tz": filters.tz,
        "time_zones": list_time_zones(),
        "can_export": request.user.role in EXPORTER_ROLES,
        "error_message": "",
    }
    with timezone.override(filters.zone):
        html = render_to_string(template_name, base_context | context, request)
    # Journaled model output can contain a lone surrogate, which strict UTF-8 encoding rejects.
    return HttpResponse(html.encode(errors="replace"), status=status)
