from django.apps import AppConfig


class EvaluationConfig(AppConfig):
    name = "support_agent.evaluation"
