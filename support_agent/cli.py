"""The `support-agent` command, which `manage.py` also runs."""

import os
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line, get_commands
from django.db import connection

from support_agent.core.checks import require_database_connection

# These commands prepare the database themselves, or must not modify it.
COMMANDS_WITHOUT_AUTO_MIGRATION = {"serve", "web", "worker", "beat", "evaluate", "check_live"}


def main() -> None:
    # Settings load before a command parses its options, so `--demo` is handled here for every command.
    arguments = [argument for argument in sys.argv if argument != "--demo"]
    if arguments != sys.argv:
        os.environ["DJANGO_SETTINGS_MODULE"] = "support_agent.demo.settings"
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "support_agent.settings")
    if any(argument.startswith("--settings") for argument in arguments):
        sys.exit("Set DJANGO_SETTINGS_MODULE instead of --settings.")
    try:
        django.setup()
        if _is_database_command(arguments[1:]):
            _migrate_if_empty()
        execute_from_command_line(arguments)
    except ImproperlyConfigured as error:
        sys.exit(f"Cannot start: {error}")


def _is_database_command(arguments: list[str]) -> bool:
    if not arguments or arguments[0] in COMMANDS_WITHOUT_AUTO_MIGRATION or {"-h", "--help"} & set(arguments):
        return False
    return get_commands().get(arguments[0], "").startswith(("support_agent", "approvals"))


def _migrate_if_empty() -> None:
    """An existing database is never migrated implicitly, because the operator should back it up first."""
    require_database_connection()
    if not connection.introspection.table_names():
        call_command("migrate", verbosity=0, skip_checks=True)
        print(f"Set up a new database: {connection.settings_dict['NAME']}", file=sys.stderr)
