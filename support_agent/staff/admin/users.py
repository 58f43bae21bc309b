from typing import Any

from allauth.mfa.utils import is_mfa_enabled
from django import forms
from django.contrib import admin
from django.contrib.auth.admin import UserAdmin
from django.contrib.auth.forms import AdminUserCreationForm
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html

from support_agent.staff.admin.base import ReadOnlyAdmin
from support_agent.staff.models import ApiToken, User
from support_agent.staff.selectors import list_active_users_with_role
from support_agent.staff.services import create_user, record_password_change, remove_second_factor, update_user
from support_agent.staff.tokens import issue_api_token, revoke_api_token


def get_request_actor(request: HttpRequest) -> str:
    assert isinstance(request.user, User)
    return request.user.actor


class StaffCreationForm(AdminUserCreationForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["usable_password"].label = "Signing in"
        self.fields["usable_password"].help_text = "Disable it for the shop's own system, which needs only a token."
        self.fields["email"].help_text = "For notices. Nobody decides on orders under their own email."


class StaffAdmin(ReadOnlyAdmin, UserAdmin):  # type: ignore[type-arg]
    list_display = ["username", "role", "email", "is_active", "second_factor", "last_login"]
    list_filter = ["role", "is_active"]
    search_fields = ["username", "email"]
    form = forms.ModelForm
    add_form = StaffCreationForm
    add_fieldsets = [(None, {"fields": ["username", "role", "email", "usable_password", "password1", "password2"]})]
    fieldsets = [(None, {"fields": ["username", "role", "email", "is_active", "new_password", "second_factor"]})]
    actions = ["remove_second_factor"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def has_change_permission(self, request: HttpRequest, obj: User | None = None) -> bool:
        """Denies self-edits: `email` restricts which orders a user may approve, and one admin must always remain."""
        return obj != request.user

    def get_readonly_fields(self, request: HttpRequest, obj: User | None = None) -> list[str]:
        # `username` is immutable, because journal entries identify users by it.
        return ["username", "new_password", "second_factor"] if obj else []

    def save_model(self, request: HttpRequest, obj: User, form: Any, change: bool) -> None:
        save_user = update_user if change else create_user
        save_user(obj, actor=get_request_actor(request))

    def user_change_password(self, request: HttpRequest, id: str, form_url: str = "") -> HttpResponse:
        response = super().user_change_password(request, id, form_url)
        if isinstance(response, HttpResponseRedirect) and response.url != request.get_full_path():
            record_password_change(self.get_object(request, id), actor=get_request_actor(request))
        return response

    @admin.display(boolean=True)
    def second_factor(self, user: User) -> bool:
        return bool(is_mfa_enabled(user))

    @admin.display(description="Password")
    def new_password(self, user: User) -> str:
        return format_html('<a href="{}">Set a new one</a>', reverse("admin:auth_user_password_change", args=[user.pk]))

    @admin.action(description="Remove the second factor")
    def remove_second_factor(self, request: HttpRequest, queryset: QuerySet[User]) -> None:
        other_users = queryset.exclude(username=request.user.get_username())
        for user in other_users:
            remove_second_factor(user, actor=get_request_actor(request))
        usernames = ", ".join(user.username for user in other_users)
        message = f"No second factor now: {usernames}." if usernames else "Your own is on your account page."
        self.message_user(request, message)


class TokenAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "user", "created_at", "revoked_at"]
    list_display_links = None
    ordering = ["-created_at"]
    fields = ["user"]
    actions = ["revoke_tokens"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return True

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> forms.Field:
        users = list_active_users_with_role()
        return forms.ModelChoiceField(users, label="For", help_text="The token acts as this account.")

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        """Renders the token in the response. The messages framework would store it in a cookie."""
        form = self.get_form(request)(request.POST)
        if request.method != "POST" or not form.is_valid():
            return super().add_view(request, form_url, {"title": "Issue a token"})
        token_user = form.cleaned_data["user"]
        secret = issue_api_token(token_user, actor=get_request_actor(request))
        context = {"title": "New token", "token_user": token_user, "secret": secret}
        return TemplateResponse(request, "admin/token_issued.html", self.admin_site.each_context(request) | context)

    @admin.action(description="Revoke")
    def revoke_tokens(self, request: HttpRequest, queryset: QuerySet[ApiToken]) -> None:
        for token in queryset:
            revoke_api_token(token, actor=get_request_actor(request))
        self.message_user(request, "Revoked. That takes effect with the next request.")
