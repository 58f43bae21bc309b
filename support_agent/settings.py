"""Django settings, configured by the environment variables that docs/settings.md lists."""

import re
from pathlib import Path
from typing import Any

import environ

from support_agent.core import environment as env
from support_agent.core.data_directory import get_data_directory, get_or_create_secret_key
from support_agent.core.mail import build_mailer_config, quote_display_name
from support_agent.security_settings import *  # noqa: F403

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
DATA_DIRECTORY = get_data_directory()

# Product

DEMO = False
OFFLINE_MODEL = "offline-demo"
LEASE_SECONDS = env.get_number("SUPPORT_AGENT_LEASE_SECONDS", 30.0, 0.1, 3600)
EXTENSIONS = env.get_list("SUPPORT_AGENT_EXTENSIONS")
MAX_MESSAGES_PER_MINUTE = 30
TURN_THREADS = env.get_number("SUPPORT_AGENT_TURN_THREADS", 256, 1, 4096)
ACTION_THREADS = 16
WEB_THREADS = 16

ANTHROPIC_API_KEY = env.get_text("ANTHROPIC_API_KEY")
ANTHROPIC_BASE_URL = env.get_web_url("ANTHROPIC_BASE_URL", "https://api.anthropic.com")
MODEL = env.get_text("SUPPORT_AGENT_MODEL", "claude-sonnet-5-6")
MODEL_PRICES = env.get_numbers("SUPPORT_AGENT_MODEL_PRICES", 0, 10_000)
MODEL_RETRY_TIMEOUT_SECONDS = 30
DAILY_MODEL_BUDGET_USD = env.get_number("SUPPORT_AGENT_DAILY_MODEL_USD", 50.0, 0, 1_000_000_000)

STRIPE_API_KEY = env.get_text("STRIPE_API_KEY")
STRIPE_API_BASE = env.get_web_url("STRIPE_API_BASE", "https://api.stripe.com")
STRIPE_WEBHOOK_SECRET = env.get_text("STRIPE_WEBHOOK_SECRET")
SHOP_ENDPOINT_URL = env.get_web_url("SHOP_ENDPOINT_URL")
SHOP_ENDPOINT_SECRET = env.get_text("SHOP_ENDPOINT_SECRET")

SHOPIFY_SHOP = env.get_text("SHOPIFY_SHOP").lower().removeprefix("https://").rstrip("/")
SHOPIFY_CLIENT_ID = env.get_text("SHOPIFY_CLIENT_ID")
SHOPIFY_CLIENT_SECRET = env.get_text("SHOPIFY_CLIENT_SECRET")
SHOPIFY_ACCESS_TOKEN = env.get_text("SHOPIFY_ACCESS_TOKEN")
SHOPIFY_API_BASE = env.get_origin("SHOPIFY_API_BASE") or f"https://{SHOPIFY_SHOP}"
# The app's secret is sent to this host, so it is validated before any other code can run.
if SHOPIFY_SHOP and not re.fullmatch(r"[a-z0-9][a-z0-9-]*\.myshopify\.com", SHOPIFY_SHOP):
    raise env.InvalidSetting("SHOPIFY_SHOP", "must be the shop's own Shopify domain, such as example.myshopify.com")

WIDGET_ORIGINS = env.get_origins("SUPPORT_AGENT_WIDGET_ORIGINS")
CHAT_STARTERS = ["Where is my order?", "I want to return something", "I was charged twice"]
METRICS_TOKEN = env.get_text("SUPPORT_AGENT_METRICS_TOKEN")
SLACK_WEBHOOK_URL = env.get_web_url("SLACK_WEBHOOK_URL")

mail_url = env.get_url("EMAIL_URL", "smtp+tls", "smtp+ssl", "smtp", "consolemail", "filemail")
IS_MAIL_CONFIGURED = bool(mail_url)
MAILERS = {"default": build_mailer_config(mail_url)}
DEFAULT_FROM_EMAIL = quote_display_name(env.get_text("DEFAULT_FROM_EMAIL", "support@localhost"))
# `check --deploy` rejects the dummy backend, but EMAIL_URL is optional in production.
SILENCED_SYSTEM_CHECKS = [] if IS_MAIL_CONFIGURED else ["mail.E001"]

# Storage and queue

REDIS_URL = env.get_url("REDIS_URL", "redis", "rediss")
database: dict[str, Any]
if database_url := env.get_url("DATABASE_URL", "postgresql", "postgres", "sqlite"):
    database = environ.Env.db_url_config(database_url)
else:
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIRECTORY / "db.sqlite3"}
if database["ENGINE"].endswith("sqlite3"):
    # IMMEDIATE takes the write lock at the start of a transaction. Upgrading a read lock later fails under load.
    pragmas = "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON"
    database["OPTIONS"] = {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": pragmas}
    database["CONN_MAX_AGE"] = None
else:
    pool_size = env.get_number("SUPPORT_AGENT_DATABASE_CONNECTIONS", 16, 2, 1000)
    database["ENGINE"] = "support_agent.core.postgresql"
    database["OPTIONS"] = {
        "pool": {"min_size": 2, "max_size": pool_size, "timeout": 10, "reconnect_timeout": 4},
        "connect_timeout": 5,
        "prepare_threshold": 1,  # applies only to the cursors of `approvals.db.prepared`
        # Without these, an unreachable database host blocks a thread for about 15 minutes.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 30_000,
        # A hung worker must not hold an order's lock indefinitely. JIT compilation takes longer than our queries do.
        "options": "-c idle_in_transaction_session_timeout=60s -c jit=off",
        **database.get("OPTIONS", {}),
    }
DATABASES = {"default": database}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# Django

SECRET_KEY = env.get_text("SUPPORT_AGENT_SECRET_KEY") or get_or_create_secret_key(DATA_DIRECTORY)
SEAL_KEY = env.get_text("SUPPORT_AGENT_SEAL_KEY", SECRET_KEY)
DEBUG = False
ROOT_URLCONF = "support_agent.urls"
TIME_ZONE = "UTC"
USE_I18N = False
DATA_UPLOAD_MAX_MEMORY_SIZE = 2 * 1024 * 1024
# Path pattern -> maximum body size in bytes, overriding DATA_UPLOAD_MAX_MEMORY_SIZE.
UPLOAD_LIMITS = {r"/chat/.*/photos/?": 11 * 1024 * 1024, r"/dashboard/import/": 210 * 1024 * 1024}

INSTALLED_APPS = [
    "approvals",
    "approvals.journal",
    "support_agent.staff",
    "support_agent.shop",
    "support_agent.policy",
    "support_agent.knowledge",
    "support_agent.tools",
    "support_agent.agent",
    "support_agent.server",
    "support_agent.api",
    "support_agent.ui",
    "support_agent.notifications",
    "support_agent.importing",
    "support_agent.chat",
    "support_agent.dashboard",
    "support_agent.audit",
    "support_agent.overview",
    "support_agent.policy_editor",
    "support_agent.integrations.stripe",
    "support_agent.integrations.shopify",
    "support_agent.integrations.shop_endpoint",
    "support_agent.evaluation",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

API_MIDDLEWARE = [
    "support_agent.server.middleware.ClientAddressMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
]
MIDDLEWARE = [
    *API_MIDDLEWARE,
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "support_agent.staff.middleware.RequireSecondFactorMiddleware",
]

# The templates are inside the package when installed from a wheel, and beside it in a checkout.
templates_directory = PACKAGE_DIRECTORY / "templates"
if not templates_directory.is_dir():
    templates_directory = PACKAGE_DIRECTORY.parent / "templates"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [templates_directory],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["support_agent.ui.templatetags.formatting"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "support_agent.ui.context_processors.get_site_context",
            ],
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # serves from each app's static directory, so there is no collectstatic step

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["support_agent.api.authentication.BearerAuthentication"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "support_agent.api.exceptions.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "support-agent",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SECURITY": [{}],  # the published v1 schema lists an empty requirement after `bearer` on every operation
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"validatorUrl": None},
}

# Logging

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "support_agent.core.logging.JsonFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR"},
        # The default handlers of these loggers print exception messages, which can contain customer data.
        "django": {"handlers": []},
        "_granian": {"handlers": [], "propagate": True, "level": "WARNING"},
    },
}
