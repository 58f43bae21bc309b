"""Settings for staff sign-in and for running behind a TLS proxy."""

from urllib.parse import urlsplit

from django.utils.csp import CSP

from support_agent.core import environment

# Public URL and proxy

PUBLIC_URL = environment.get_origin("SUPPORT_AGENT_URL")
_public_url_parts = urlsplit(PUBLIC_URL)
_is_https = _public_url_parts.scheme == "https"

ALLOWED_HOSTS = ["127.0.0.1", "localhost", *filter(None, [_public_url_parts.hostname])]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL else []
# The server does not terminate TLS, so an https PUBLIC_URL implies a reverse proxy whose headers can be trusted.
TRUSTED_PROXY_COUNT = environment.get_number("SUPPORT_AGENT_PROXIES", int(_is_https), 0, 10)
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https") if _is_https else None
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = _is_https
SECURE_SSL_HOST = _public_url_parts.netloc or None
SECURE_REDIRECT_EXEMPT = [r"^healthz", r"^metrics$"]  # probes connect directly, bypassing the proxy
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _is_https else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _is_https

SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:", "blob:"],
    "object-src": [CSP.NONE],
    "base-uri": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

# Staff sign-in

AUTH_USER_MODEL = "staff.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
ACCOUNT_ADAPTER = "support_agent.staff.adapters.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
LOGIN_REDIRECT_URL = "/"
SESSION_COOKIE_AGE = 12 * 3600
ACCOUNT_SESSION_REMEMBER = True
# allauth stores failed sign-in counts and used TOTP codes in the cache, so all processes must share it.
# A full cache evicts entries: with the default MAX_ENTRIES, a few hundred attempts would evict a lockout.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "staff_cache",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

REQUIRE_MFA = environment.get_boolean("SUPPORT_AGENT_REQUIRE_MFA")
MFA_SUPPORTED_TYPES = ["totp", "recovery_codes"]
MFA_TOTP_ISSUER = _public_url_parts.hostname or "support-agent"
MFA_TOTP_TOLERANCE = 1  # accepts a code from the adjacent time step
MFA_ALLOW_UNVERIFIED_EMAIL = True  # admins set email addresses, and sign-in is by username only
