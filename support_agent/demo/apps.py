from django.apps import AppConfig


class DemoConfig(AppConfig):
    name = "support_agent.demo"
