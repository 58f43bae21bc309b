from django.http import HttpResponse, HttpResponseBase

from support_agent.audit.exports import export_money_csv
from support_agent.audit.filters import MoneyFilters
from support_agent.audit.presenters.money import build_money_report_context
from support_agent.audit.views.base import audit_page, render_audit_page
from support_agent.staff.models import EXPORTER_ROLES
from support_agent.staff.permissions import StaffRequest


@audit_page("audit/money.html")
def show_money_report(request: StaffRequest) -> HttpResponse:
    filters = MoneyFilters.from_query_params(request.GET)
    return render_audit_page(request, "audit/money.html", filters, build_money_report_context(filters))


@audit_page("audit/money.html", roles=EXPORTER_ROLES)
def export_money_report(request: StaffRequest) -> HttpResponseBase:
    return export_money_csv(MoneyFilters.from_query_params(request.GET), request.user)
