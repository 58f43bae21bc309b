from django.apps import AppConfig


class ShopConfig(AppConfig):
    name = "support_agent.shop"

    def ready(self) -> None:
        # Autodiscovery is off, because the project has its own admin site.
        from support_agent.shop import admin  # noqa: F401
