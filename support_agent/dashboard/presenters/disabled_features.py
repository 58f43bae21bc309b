"""The features that are not configured, as `(name, effect)` pairs."""

from django.conf import settings

from support_agent.shop.gateways import get_configured_payment_gateways, get_shop_gateway


def list_disabled_features() -> list[tuple[str, str]]:
    features = []
    if not settings.IS_MAIL_CONFIGURED:
        effect = (
            "No email goes to supervisors about waiting requests. Customers get no sign-in codes, and see outcomes "
            "and your replies only when they open the chat."
        )
        features.append(("No mail", effect))
    if not get_configured_payment_gateways():
        effect = "Refunds become tasks to do by hand, and refunds made at the provider are not noticed."
        features.append(("No payment provider", effect))
    if get_shop_gateway() is None:
        effect = "Cancellations, address changes, returns, exchanges and store credit become tasks to do by hand."
        features.append(("No shop connection", effect))
    return features
