"""The app's installation in the shop, and the access scopes that it needs."""

from dataclasses import dataclass

from support_agent.integrations.shopify.graphql.client import run_query
from support_agent.integrations.shopify.graphql.formats import Node
from support_agent.integrations.shopify.services.customers import has_verified_email_accounts

# Each scope with its purpose.
REQUIRED_SCOPES = {
    "write_orders": "orders, refunds, store credit, cancellations and addresses",
    "write_returns": "returns",
    "write_merchant_managed_fulfillment_orders": "holds at your own locations",
    "write_third_party_fulfillment_orders": "holds at fulfilment services",
    "read_fulfillments": "news of shipments",
    "read_customers": "names and sign-in",
    "read_products": "products",
}
# Each scope with the consequence of not granting it.
OPTIONAL_SCOPES = {
    "read_all_orders": "orders older than 60 days are not loaded, and requests on them go to staff",
    "write_app_proxy": "signed-in customers need a code to reach the chat",
}


@dataclass(frozen=True)
class Installation:
    shop_name: str
    shop_domain: str
    granted_scopes: set[str]
    has_verified_email_accounts: bool


def fetch_installation() -> Installation:
    data = run_query("Installation")
    shop = data["shop"]
    return Installation(
        shop_name=shop["name"],
        shop_domain=shop["myshopifyDomain"],
        granted_scopes=get_granted_scopes(data),
        has_verified_email_accounts=has_verified_email_accounts(shop),
    )


def get_granted_scopes(data: Node) -> set[str]:
    """A `write_` scope implies the matching `read_` scope."""
    handles = {scope["handle"] for scope in data["currentAppInstallation"]["accessScopes"]}
    return handles | {handle.replace("write_", "read_", 1) for handle in handles}
