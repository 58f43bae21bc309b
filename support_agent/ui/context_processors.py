"""The context variables of every template."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest

from support_agent.staff.models import APPROVER_ROLES, READER_ROLES, Role

NAVIGATION_LINKS = [
    ("Inbox", "/dashboard/", APPROVER_ROLES),
    ("Overview", "/dashboard/overview/", READER_ROLES),
    ("Policy", "/dashboard/policy/", {Role.ADMIN}),
    ("Import", "/dashboard/import/", {Role.ADMIN}),
    ("Audit log", "/audit/", READER_ROLES),
    ("Money", "/audit/money/", READER_ROLES),
    ("Staff", "/admin/", {Role.ADMIN}),
]


def get_site_context(request: HttpRequest) -> dict[str, Any]:
    return {
        "demo": settings.DEMO,
        "offline_model": settings.DEMO and settings.MODEL == settings.OFFLINE_MODEL,
        "navigation": lambda: _build_navigation(request),
    }


def _build_navigation(request: HttpRequest) -> list[dict[str, Any]]:
    role = getattr(request.user, "role", None)
    matching_urls = [url for _, url, _ in NAVIGATION_LINKS if request.path.startswith(url)]
    current_url = max(matching_urls, key=len, default=None)
    return [
        {"label": label, "url": url, "is_current": url == current_url}
        for label, url, roles in NAVIGATION_LINKS
        if role in roles
    ]
