from django.apps import AppConfig

from support_agent.core.checks import register_settings_check
from support_agent.integrations.shopify.checks import check_shopify_settings


class ShopifyConfig(AppConfig):
    name = "support_agent.integrations.shopify"

    def ready(self) -> None:
        from support_agent.integrations.shopify.mappers.payments import SHOPIFY_PROVIDER
        from support_agent.integrations.shopify.payment_gateway import ShopifyPaymentGateway
        from support_agent.integrations.shopify.services.erased_emails import record_erased_customer
        from support_agent.integrations.shopify.shop_gateway import ShopifyShopGateway
        from support_agent.shop.gateways import register_payment_gateway, register_shop_gateway
        from support_agent.shop.signals import pre_erase

        register_settings_check(check_shopify_settings)
        register_payment_gateway(SHOPIFY_PROVIDER, ShopifyPaymentGateway())
        register_shop_gateway(ShopifyShopGateway())
        pre_erase.connect(record_erased_customer)
