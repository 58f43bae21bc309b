from django.apps import AppConfig


class ImportingConfig(AppConfig):
    name = "support_agent.importing"
