from django.apps import AppConfig

from support_agent.core.checks import register_settings_check
from support_agent.integrations.stripe.checks import check_stripe_settings


class StripeConfig(AppConfig):
    name = "support_agent.integrations.stripe"

    def ready(self) -> None:
        from support_agent.integrations.stripe.gateway import StripeGateway
        from support_agent.shop.gateways import register_payment_gateway

        register_settings_check(check_stripe_settings)
        register_payment_gateway("stripe", StripeGateway())
