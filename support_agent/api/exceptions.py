"""Maps exceptions to error responses. Each has the body `{"detail": "..."}`, and its status gives the category."""

from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from pydantic import ValidationError
from rest_framework.response import Response
from rest_framework.views import exception_handler

from approvals.exceptions import Conflict, NotAllowed
from support_agent.core.rate_limits import RateLimitExceeded
from support_agent.core.schemas import format_validation_error
from support_agent.shop.exceptions import UpsertError
from support_agent.staff.models import User
from support_agent.tools.base import ToolError


def map_client_error(error: Exception, *, for_staff: bool) -> tuple[int, str] | None:
    """Returns the 4xx status and message for `error`, or None if it is not a client error. Pages use it too."""
    match error:
        case ValidationError():
            return 400, format_validation_error(error)
        case UpsertError():
            return 400, str(error)
        case NotAllowed():
            return 403, str(error)
        case Conflict():
            return 409, error.staff_message if for_staff else str(error)
        case ToolError():
            return 409, str(error)
        case RequestDataTooBig():
            return 413, f"The body is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE} bytes."
        case RateLimitExceeded():
            return 429, str(error)
    return None


@csrf_exempt
def handle_unknown_path(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"detail": "There is no such call. See /api/v1/docs, and add no trailing slash."}, status=404)


def handle_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    is_staff = isinstance(getattr(context["request"], "_user", None), User)
    if client_error := map_client_error(error, for_staff=is_staff):
        status, detail = client_error
        return Response({"detail": detail}, status, headers={"Retry-After": "60"} if status == 429 else None)
    return exception_handler(error, context)
