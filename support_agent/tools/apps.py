from importlib import import_module

from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured


class ToolsConfig(AppConfig):
    name = "support_agent.tools"

    def ready(self) -> None:
        """Imports the built-in tools and the extensions, which register their tools and rules on import."""
        from support_agent.tools import builtin  # noqa: F401

        for module in settings.EXTENSIONS:
            try:
                import_module(module)
            except Exception as error:
                message = f"SUPPORT_AGENT_EXTENSIONS: {module} cannot be loaded ({error!r})."
                raise ImproperlyConfigured(message) from error
