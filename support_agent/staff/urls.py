"""allauth's account URLs, without sign-up, email management and the flows that send email."""

from allauth.account import urls as account_urls
from django.urls import include, path

# `User.email` restricts which orders a user may approve, so only an admin may change it.
ENABLED_URL_NAMES = {"login", "logout", "inactive", "reauthenticate", "change_password", "set_password"}

urlpatterns = [
    *(url for url in account_urls.urlpatterns if url.name.removeprefix("account_") in ENABLED_URL_NAMES),
    path("2fa/", include("allauth.mfa.urls")),
]
