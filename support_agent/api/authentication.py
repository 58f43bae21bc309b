from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request

from support_agent.shop.tokens import find_customer_by_token
from support_agent.staff.tokens import API_TOKEN_PREFIX, find_user_by_token


class BearerAuthentication(BaseAuthentication):
    """Sets `request.user` to a staff `User` or a `Customer`. Session cookies are ignored."""

    def authenticate(self, request: Request) -> tuple[Any, None] | None:
        scheme, _, token = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        token = token.strip()
        caller = find_user_by_token(token) if token.startswith(API_TOKEN_PREFIX) else find_customer_by_token(token)
        if caller is None:
            raise AuthenticationFailed("This token is not valid. It may have expired or been revoked.")
        return caller, None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "bearer"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
