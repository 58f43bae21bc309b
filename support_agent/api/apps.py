from django.apps import AppConfig


class APIConfig(AppConfig):
    name = "support_agent.api"
