"""Permission classes for the API's roles. Access to an individual object is checked in `agent.permissions`."""

from collections.abc import Collection

from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.views import APIView

from support_agent.shop.models import Customer
from support_agent.staff.models import APPROVER_ROLES, EXPORTER_ROLES, READER_ROLES, Role, User

CUSTOMER_ROLE = "customer"


class RolePermission(BasePermission):
    """Allows callers whose role is in `roles`. The base class denies every caller.

    Declare a subclass for a union of roles: DRF's `|` operator discards `message`, which is the 403 response's detail.
    """

    roles: Collection[str] = ()

    @property
    def message(self) -> str:
        return f"This call is for: {', '.join(sorted(self.roles))}."

    def has_permission(self, request: Request, view: APIView) -> bool:
        caller: object = request.user
        if isinstance(caller, Customer):
            return CUSTOMER_ROLE in self.roles
        return isinstance(caller, User) and caller.role in self.roles


class IsCustomer(RolePermission):
    roles = frozenset({CUSTOMER_ROLE})


class IsShop(RolePermission):
    roles = frozenset({Role.SHOP})


class IsApprover(RolePermission):
    roles = APPROVER_ROLES


class IsApproverOrShop(RolePermission):
    roles = APPROVER_ROLES | {Role.SHOP}


class IsReader(RolePermission):
    roles = READER_ROLES


class IsReaderOrCustomer(RolePermission):
    roles = READER_ROLES | {CUSTOMER_ROLE}


class IsReaderOrShop(RolePermission):
    roles = READER_ROLES | {Role.SHOP}


class IsExporter(RolePermission):
    roles = EXPORTER_ROLES
