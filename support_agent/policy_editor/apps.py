from django.apps import AppConfig


class PolicyEditorConfig(AppConfig):
    name = "support_agent.policy_editor"
