from django.conf import settings
from django.core.cache import cache
from django.db import connection, transaction

from approvals.journal.triggers import TRIGGER_EVENTS, install_triggers
from support_agent.policy.services import create_default_policy

PRESERVED_TABLES = ("django_migrations", "django_content_type", "auth_permission")


def drop_journal_triggers():
    """Does what a database superuser could do."""
    table = " ON journal_entry" if connection.vendor == "postgresql" else ""
    with connection.cursor() as cursor:
        for name in TRIGGER_EVENTS:
            cursor.execute(f"DROP TRIGGER IF EXISTS {name}{table}")


def empty_database():
    with transaction.atomic(), connection.cursor() as cursor:
        drop_journal_triggers()
        for table in set(connection.introspection.table_names(cursor)) - set(PRESERVED_TABLES):
            cursor.execute(f'DELETE FROM "{table}"')
    install_triggers()
    create_default_policy()
    cache.clear()

    # The latest seal's receipt is a file, and must not outlive the seal.
    for receipt_path in settings.DATA_DIRECTORY.glob("last-seal-*"):
        receipt_path.unlink()
