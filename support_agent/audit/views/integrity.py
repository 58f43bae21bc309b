from django.http import HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_POST

from approvals.journal.verification.services import request_verification
from support_agent.audit.filters import DateFilters
from support_agent.audit.presenters.integrity import build_integrity_context
from support_agent.audit.views.base import audit_page, render_audit_page
from support_agent.staff.models import READER_ROLES
from support_agent.staff.permissions import StaffRequest, require_roles


@audit_page("audit/error.html")
def show_integrity(request: StaffRequest) -> HttpResponse:
    filters = DateFilters.from_query_params(request.GET)
    return render_audit_page(request, "audit/integrity.html", filters, build_integrity_context())


@require_roles(READER_ROLES)
@require_POST
def start_verification(request: StaffRequest) -> HttpResponse:
    request_verification(request.user.actor)
    return redirect("audit:integrity")
