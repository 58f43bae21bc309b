"""Start-up checks that span several settings. `environment` validates each value by itself."""

from collections.abc import Callable, Iterable

from django.core.exceptions import ImproperlyConfigured
from django.db import connection

from support_agent.core import environment

type SettingsCheck = Callable[[], Iterable[str]]

_settings_checks: list[SettingsCheck] = []


def register_settings_check(check: SettingsCheck) -> None:
    """Registers a function that yields one message for each invalid combination of its app's settings.

    Django's system checks would also stop commands that need no API key, such as `migrate`. These stop only servers.
    """
    _settings_checks.append(check)


def collect_settings_errors() -> list[str]:
    return [message for check in _settings_checks for message in check()]


def require_database_connection() -> None:
    """Bypasses the connection pool, which would retry until its timeout and then hide the original error."""
    try:
        connection.Database.connect(**connection.get_connection_params()).close()  # type: ignore[attr-defined]
    except connection.Database.Error as error:  # type: ignore[attr-defined]
        variable_name = "DATABASE_URL" if environment.get_text("DATABASE_URL") else "SUPPORT_AGENT_HOME"
        raise ImproperlyConfigured(f"{variable_name} leads to no database: {str(error).splitlines()[0]}") from error
