from django.apps import AppConfig


class KnowledgeConfig(AppConfig):
    name = "support_agent.knowledge"
