from typing import Any

import pytest
from rest_framework.response import Response
from rest_framework.test import APIRequestFactory, force_authenticate

from support_agent.api.permissions import IsReaderOrCustomer
from support_agent.api.views.base import BaseAPIView
from support_agent.shop.models import Customer
from support_agent.staff.models import Role, User


class UnconfiguredView(BaseAPIView):
    def get(self, request: Any) -> Response:
        return Response({})


def call_view(caller: Customer | User | None, **view_options: Any) -> Response:
    request = APIRequestFactory().get("/")
    force_authenticate(request, caller)
    return UnconfiguredView.as_view(**view_options)(request)


@pytest.mark.parametrize("caller", [Customer(), User(role=""), *(User(role=role) for role in Role)])
def test_endpoint_denies_every_role_by_default(caller: Customer | User) -> None:
    assert call_view(caller).status_code == 403


def test_anonymous_request_gets_a_bearer_challenge() -> None:
    response = call_view(None, permission_classes=[IsReaderOrCustomer])

    assert (response.status_code, response["WWW-Authenticate"]) == (401, "Bearer")


def test_denial_lists_the_allowed_roles() -> None:
    response = call_view(User(role=Role.SHOP), permission_classes=[IsReaderOrCustomer])

    assert response.status_code == 403
    assert response.data == {"detail": "This call is for: admin, auditor, customer, supervisor."}
