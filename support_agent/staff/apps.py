from typing import Any

from django.apps import AppConfig
from django.core.management import call_command
from django.db.models.signals import post_migrate


class StaffConfig(AppConfig):
    name = "support_agent.staff"

    def ready(self) -> None:
        from support_agent.staff import receivers  # noqa: F401

        post_migrate.connect(create_cache_table, self)


def create_cache_table(using: str, **_: Any) -> None:
    """allauth's sign-in rate limits are stored in the database cache."""
    call_command("createcachetable", database=using, verbosity=0)
