from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from support_agent.staff.models import APPROVER_ROLES, Role


def redirect_by_role(request: HttpRequest) -> HttpResponse:
    """Redirects approvers to the inbox, auditors to the audit log, and other users to the chat."""
    role = getattr(request.user, "role", None)
    if role in APPROVER_ROLES:
        return redirect("/dashboard/")
    return redirect("/audit/" if role == Role.AUDITOR else "/chat/")
