from django.apps import AppConfig


class OverviewConfig(AppConfig):
    name = "support_agent.overview"
