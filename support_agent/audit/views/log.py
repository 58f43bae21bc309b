from uuid import UUID

from django.http import Http404, HttpResponse, HttpResponseBase

from support_agent.agent.permissions import get_conversation_or_404
from support_agent.audit.exports import export_journal_csv, export_journal_json_lines
from support_agent.audit.filters import DateFilters, LogFilters, LogPageFilters, TimelineFilters
from support_agent.audit.presenters.log import (
    build_entry_rows,
    build_filter_form_context,
    build_log_context,
    build_model_call_context,
)
from support_agent.audit.selectors import find_conversation_with_prompt, find_model_call, get_timeline_page
from support_agent.audit.views.base import audit_page, render_audit_page
from support_agent.staff.models import EXPORTER_ROLES
from support_agent.staff.permissions import StaffRequest


@audit_page("audit/log.html", build_error_context=build_filter_form_context)
def show_log(request: StaffRequest) -> HttpResponse:
    filters = LogPageFilters.from_query_params(request.GET)
    return render_audit_page(request, "audit/log.html", filters, build_log_context(filters))


@audit_page("audit/log.html", roles=EXPORTER_ROLES, build_error_context=build_filter_form_context)
def export_log(request: StaffRequest, as_csv: bool) -> HttpResponseBase:
    export_journal = export_journal_csv if as_csv else export_journal_json_lines
    return export_journal(LogFilters.from_query_params(request.GET), request.user)


@audit_page("audit/error.html")
def show_conversation(request: StaffRequest, id: UUID) -> HttpResponse:
    """Shows the chain's entries even if its `Conversation` row no longer exists."""
    filters = TimelineFilters.from_query_params(request.GET)
    page = get_timeline_page(id, filters.start)
    conversation = find_conversation_with_prompt(id)
    if not page.entries and not conversation:
        raise Http404("There is no such conversation.")
    context = {"chain": id, "conversation": conversation, "page": page, "rows": build_entry_rows(page.entries)}
    return render_audit_page(request, "audit/conversation.html", filters, context)


@audit_page("audit/error.html")
def show_model_call(request: StaffRequest, id: UUID, seq: int) -> HttpResponse:
    conversation = get_conversation_or_404(request.user, id)
    model_call = find_model_call(id, seq)
    if model_call is None:
        raise Http404("There is no such model call.")
    filters = DateFilters.from_query_params(request.GET)
    context = build_model_call_context(conversation, model_call)
    return render_audit_page(request, "audit/model_call.html", filters, context)
