"""Start-up checks for the server processes. `core.environment` has already validated each individual value."""

import sys
from collections.abc import Iterator
from email.utils import parseaddr

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.crypto import salted_hmac

from support_agent.core import environment
from support_agent.core.checks import collect_settings_errors, require_database_connection
from support_agent.staff.models import KeyMark

MIN_KEY_LENGTH = 50


def require_settings(*, is_single_process: bool = True) -> None:
    """`is_single_process` is true for `serve`, which runs the web server and the workers in one process."""
    errors = [] if settings.DEMO else [*collect_settings_errors(), *_check_deployment_settings(is_single_process)]
    if errors:
        raise ImproperlyConfigured("\n".join(errors))


def require_database(*, migrate: bool = False) -> None:
    require_database_connection()
    if migrate:
        call_command("migrate", verbosity=0, skip_checks=True)
    elif _has_unapplied_migrations():
        raise ImproperlyConfigured("The database is not set up for this version. Run `support-agent migrate` first.")
    if not settings.DEMO:
        _require_shared_secret_key()


def run_startup_checks_or_exit() -> None:
    """Runs the checks for a web server, a worker or beat that is a separate process."""
    try:
        require_settings(is_single_process=False)
        require_database()
    except ImproperlyConfigured as error:
        sys.exit(f"Cannot start: {error}")
    connection.close()


def _has_unapplied_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _check_deployment_settings(is_single_process: bool) -> Iterator[str]:
    if settings.REDIS_URL and connection.vendor == "sqlite" and not environment.get_text("DATABASE_URL"):
        yield "DATABASE_URL is not set, so the processes that share REDIS_URL would each have their own database."
    if not is_single_process and not settings.REDIS_URL:
        yield "REDIS_URL is not set, so separate processes cannot wake each other. Set it, or run `serve`."
    for name in ("SUPPORT_AGENT_SECRET_KEY", "SUPPORT_AGENT_SEAL_KEY"):
        if 0 < len(environment.get_text(name)) < MIN_KEY_LENGTH:
            yield f"{name} must have at least {MIN_KEY_LENGTH} characters. Try `openssl rand -hex 32`."
    sender = parseaddr(settings.DEFAULT_FROM_EMAIL)[1]
    if "@" not in sender or (
        settings.IS_MAIL_CONFIGURED and settings.SECURE_SSL_REDIRECT and sender.endswith("@localhost")
    ):
        yield "DEFAULT_FROM_EMAIL must be the address that mail comes from, such as support@example.com."


def _require_shared_secret_key() -> None:
    """An explicit SUPPORT_AGENT_SECRET_KEY replaces the stored fingerprint. A generated key must match it."""
    fingerprint = salted_hmac("support_agent.key_mark", "", algorithm="sha256").hexdigest()
    if environment.get_text("SUPPORT_AGENT_SECRET_KEY"):
        KeyMark.objects.update_or_create(pk=1, defaults={"fingerprint": fingerprint})
        return
    key_mark, _ = KeyMark.objects.get_or_create(pk=1, defaults={"fingerprint": fingerprint})
    if key_mark.fingerprint != fingerprint:
        raise ImproperlyConfigured(
            "SUPPORT_AGENT_SECRET_KEY is not set, and this database is used with another key than the one in "
            f"{settings.DATA_DIRECTORY / 'secret_key'}. Set it to the same value on every host."
        )
