from django.apps import AppConfig


class UIConfig(AppConfig):
    name = "support_agent.ui"
