from django.apps import AppConfig

from support_agent.core.checks import register_settings_check
from support_agent.integrations.shop_endpoint.checks import check_shop_endpoint_settings


class ShopEndpointConfig(AppConfig):
    name = "support_agent.integrations.shop_endpoint"

    def ready(self) -> None:
        from support_agent.integrations.shop_endpoint.gateway import EndpointGateway
        from support_agent.shop.gateways import register_shop_gateway

        register_settings_check(check_shop_endpoint_settings)
        register_shop_gateway(EndpointGateway())
