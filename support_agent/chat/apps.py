from django.apps import AppConfig

from support_agent.shop.signals import pre_erase


class ChatConfig(AppConfig):
    name = "support_agent.chat"

    def ready(self) -> None:
        from support_agent.chat.services.email_codes import delete_customer_codes

        pre_erase.connect(delete_customer_codes)
