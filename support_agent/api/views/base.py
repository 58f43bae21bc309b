"""The base class of API views, and the decorator that documents their operations in the OpenAPI schema."""

from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import BaseModel
from rest_framework.permissions import BasePermission
from rest_framework.views import APIView

from support_agent.api.permissions import RolePermission
from support_agent.api.serializers import Refusal

READ_ERROR_STATUSES = (400, 401, 403, 404)
WRITE_ERROR_STATUSES = (*READ_ERROR_STATUSES, 409, 413, 429)


class BaseAPIView(APIView):
    # Denies every caller until a subclass overrides it.
    permission_classes: list[type[BasePermission]] = [RolePermission]

    @property
    def caller(self) -> Any:
        """The authenticated `Customer` or staff `User`."""
        return self.request.user

    def parse_body[B: BaseModel](self, schema: type[B]) -> B:
        return schema.model_validate_json(self.request.body or b"{}")


def document_operation[F: Callable[..., Any]](
    request_schema: Any, response_schema: Any, *, status: int | tuple[int, str] = 200, **options: Any
) -> Callable[[F], F]:
    error_statuses = READ_ERROR_STATUSES if request_schema is None else WRITE_ERROR_STATUSES
    responses: dict[Any, Any] = {status: response_schema, **dict.fromkeys(error_statuses, Refusal)}
    return extend_schema(request=request_schema, responses=responses, **options)
