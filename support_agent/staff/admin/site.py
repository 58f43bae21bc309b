"""The Django admin site, for the admin role only. It manages users and API tokens, and `shop.admin` adds orders."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import BadRequest, PermissionDenied
from django.http import HttpRequest
from django.shortcuts import redirect
from django.urls import path
from django.views.generic import RedirectView

from support_agent.staff.admin.users import StaffAdmin, TokenAdmin
from support_agent.staff.models import ApiToken, Role, User


class StaffAdminSite(admin.AdminSite):
    site_title = site_header = "support-agent"
    enable_nav_sidebar = False
    final_catch_all_view = False

    def has_permission(self, request: HttpRequest) -> bool:
        if "%00" in request.META.get("QUERY_STRING", ""):  # list filters would pass the NUL to the database
            raise BadRequest("The address must not contain the NUL character.")
        return getattr(request.user, "role", None) == Role.ADMIN

    def login(self, request: HttpRequest, extra_context: Any = None) -> Any:
        """Redirects to allauth, because Django's admin login form would bypass the rate limit and the second factor."""
        if not request.user.is_authenticated:
            return redirect_to_login(request.GET.get("next", "/admin/"))
        if not self.has_permission(request):
            raise PermissionDenied
        return redirect("admin:index")

    def index(self, request: HttpRequest, extra_context: Any = None) -> Any:
        return redirect("admin:staff_user_changelist")

    def get_urls(self) -> list[Any]:
        """Omits unused views. allauth provides sign-out and the current user's password change."""
        excluded_names = {"logout", "password_change", "password_change_done", "autocomplete", "view_on_site"}
        logout_url = path("logout/", RedirectView.as_view(pattern_name="account_logout"), name="logout")
        return [logout_url, *(url for url in super().get_urls() if getattr(url, "name", None) not in excluded_names)]


site = StaffAdminSite()
site.disable_action("delete_selected")
site.register(User, StaffAdmin)
site.register(ApiToken, TokenAdmin)
