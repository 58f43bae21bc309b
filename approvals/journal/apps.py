from django.apps import AppConfig
from django.db.models.signals import post_migrate

from approvals.journal.triggers import install_triggers


class JournalConfig(AppConfig):
    name = "approvals.journal"

    def ready(self) -> None:
        post_migrate.connect(install_triggers, sender=self)
