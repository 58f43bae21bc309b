from typing import Any
from uuid import UUID

from django.http import HttpResponseBase, JsonResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from approvals.journal.selectors.search import JournalBusy, get_entry_page
from support_agent.api.permissions import IsExporter, IsReader
from support_agent.api.views.base import BaseAPIView, document_operation
from support_agent.audit.exports import JSON_LINES_CONTENT_TYPE, export_journal_csv, export_journal_json_lines
from support_agent.audit.filters import DateFilters, LogFilters, LogPageFilters, encode_cursor
from support_agent.audit.serializers import JournalPage, serialize_entry

PARAMETER_TYPES: dict[str, Any] = {
    "first_day": OpenApiTypes.DATE,
    "last_day": OpenApiTypes.DATE,
    "conversation": UUID,
    "limit": int,
}


def _build_parameters(filters_class: type[DateFilters]) -> list[OpenApiParameter]:
    return [
        OpenApiParameter(field.alias or name, PARAMETER_TYPES.get(name, str), description=field.description or "")
        for name, field in filters_class.model_fields.items()
    ]


class BaseJournalView(BaseAPIView):
    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, JournalBusy):
            return Response({"detail": str(exc)}, 503, headers={"Retry-After": "5"})
        return super().handle_exception(exc)


class JournalListView(BaseJournalView):
    permission_classes = [IsReader]

    @document_operation(None, JournalPage, parameters=_build_parameters(LogPageFilters))
    def get(self, request: Request) -> HttpResponseBase:
        """The journal, oldest first. Following `next` gives each entry that existed at the first page, once."""
        filters = LogPageFilters.from_query_params(request.GET)
        page = get_entry_page(filters.build_query(), filters.cursor, size=filters.limit)
        next_url = page.next and replace_query_param(request.build_absolute_uri(), "cursor", encode_cursor(page.next))
        results = [serialize_entry(entry, filters.zone) for entry in page.entries]
        # `JsonResponse` escapes non-ASCII characters, so a lone surrogate in model output is returned unchanged.
        return JsonResponse({"results": results, "next": next_url, "time_zone": filters.tz})


class BaseExportView(BaseJournalView):
    permission_classes = [IsExporter]

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        """The URL determines the format, and errors are JSON regardless of the `Accept` header."""
        return super().perform_content_negotiation(request, force=True)


class CsvExportView(BaseExportView):
    @document_operation(None, OpenApiTypes.STR, status=(200, "text/csv"), parameters=_build_parameters(LogFilters))
    def get(self, request: Request) -> HttpResponseBase:
        """The matching entries, oldest first, safe to open in a spreadsheet. The export is itself journaled."""
        return export_journal_csv(LogFilters.from_query_params(request.GET), self.caller)


class JsonLinesExportView(BaseExportView):
    @document_operation(
        None, OpenApiTypes.STR, status=(200, JSON_LINES_CONTENT_TYPE), parameters=_build_parameters(LogFilters)
    )
    def get(self, request: Request) -> HttpResponseBase:
        """The matching entries as stored. With no filter, the whole log with its seals, to be verified elsewhere."""
        return export_journal_json_lines(LogFilters.from_query_params(request.GET), self.caller)
