from django.apps import AppConfig


class ServerConfig(AppConfig):
    name = "support_agent.server"

    def ready(self) -> None:
        # Connects the receiver in every process, because workers publish events too.
        from support_agent.server import events  # noqa: F401
