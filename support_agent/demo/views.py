"""The start page, which signs in as any demo user without credentials. Only the demo's URLconf routes to it."""

from django.conf import settings
from django.contrib import auth
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST, require_safe

from support_agent.demo.sample_shop import load_demo_shop
from support_agent.demo.services import record_demo_sign_in
from support_agent.demo.users import DEMO_USERS, get_or_create_demo_user
from support_agent.shop.services.customers import get_or_create_customer
from support_agent.shop.tokens import issue_customer_token


@require_safe
def show_start_page(request: HttpRequest) -> HttpResponse:
    shop = load_demo_shop()
    context = {
        "shop_name": shop.policy.shop_name,
        "customers": shop.selectable_customers,
        "staff_users": DEMO_USERS,
        "model_name": settings.MODEL,
    }
    return render(request, "demo/start.html", context)


@require_POST
def sign_in_as_customer(request: HttpRequest) -> HttpResponse:
    """Customers authenticate with a token and staff with a session cookie, so one browser can hold both."""
    if (email := request.POST.get("email", "")) not in load_demo_shop().selectable_customers:
        raise Http404("The demo has no such customer.")
    return redirect(f"/chat/#token={issue_customer_token(get_or_create_customer(email))}")


@require_POST
def sign_in_as_staff(request: HttpRequest) -> HttpResponse:
    if (username := request.POST.get("username", "")) not in DEMO_USERS:
        raise Http404("The demo has no such member of staff.")
    user = get_or_create_demo_user(username)
    # `auth.login` rotates the CSRF secret, which would invalidate the forms on the start page that is still open.
    csrf_secret = request.META["CSRF_COOKIE"]
    auth.login(request, user, backend=settings.AUTHENTICATION_BACKENDS[0])
    record_demo_sign_in(user)
    request.META["CSRF_COOKIE"] = csrf_secret
    return redirect(DEMO_USERS[username].landing_path)
