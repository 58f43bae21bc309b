"""The chat page. Its HTML is the same for every customer; its script authenticates with a bearer token."""

from functools import partial
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.csp import CSP
from django.views.decorators.clickjacking import xframe_options_exempt
from django.views.decorators.csp import csp_override
from django.views.decorators.http import require_safe

from support_agent.agent.services.photos import MAX_PHOTO_BYTES, PHOTO_TOO_LARGE_MESSAGE
from support_agent.chat.services.email_codes import CODE_LIFETIME_MINUTES
from support_agent.policy.selectors import get_current_policy


@require_safe
def show_chat(request: HttpRequest, *, is_framed: bool = False) -> HttpResponse:
    context = {
        "shop_name": get_current_policy().policy.shop_name,
        "starters": settings.CHAT_STARTERS,
        "has_mail": settings.IS_MAIL_CONFIGURED,
        "code_lifetime_minutes": CODE_LIFETIME_MINUTES,
        "is_framed": is_framed,
        "config": {
            "origins": settings.WIDGET_ORIGINS if is_framed else None,
            "photoBytes": MAX_PHOTO_BYTES,
            "photoTooLarge": PHOTO_TOO_LARGE_MESSAGE,
        },
    }
    return render(request, "chat/page.html", context)


@xframe_options_exempt
def show_widget(request: HttpRequest) -> HttpResponseBase:
    """The only page that may be framed, and only by `settings.WIDGET_ORIGINS`."""
    csp: dict[str, Any] = {**settings.SECURE_CSP, "frame-ancestors": settings.WIDGET_ORIGINS or [CSP.NONE]}
    allow_framing = csp_override(csp)
    return allow_framing(partial(show_chat, is_framed=True))(request)
