from django.apps import AppConfig
from django.db.models.signals import post_migrate


class PolicyConfig(AppConfig):
    name = "support_agent.policy"

    def ready(self) -> None:
        from support_agent.policy.services import create_default_policy

        post_migrate.connect(create_default_policy, sender=self)
