from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "support_agent.dashboard"
