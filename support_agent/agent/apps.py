from django.apps import AppConfig

from support_agent.agent.checks import check_model_settings
from support_agent.core.checks import register_settings_check


class AgentConfig(AppConfig):
    name = "support_agent.agent"

    def ready(self) -> None:
        register_settings_check(check_model_settings)
