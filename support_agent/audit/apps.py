from django.apps import AppConfig


class AuditConfig(AppConfig):
    name = "support_agent.audit"
