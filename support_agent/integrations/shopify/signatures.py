"""Verifies webhooks and app proxy requests.

Every shop that installs the app shares its signing secret, so the shop's domain is checked too.
"""

import base64
import hmac

from django.conf import settings
from django.http import HttpRequest, QueryDict
from django.utils import timezone
from django.utils.crypto import constant_time_compare

PROXY_TOLERANCE_SECONDS = 90


def verify_webhook_request(request: HttpRequest) -> bool:
    expected = base64.b64encode(_compute_hmac(request.body))
    is_signed = constant_time_compare(expected, request.headers.get("X-Shopify-Hmac-Sha256", ""))
    return is_signed and _is_configured_shop(request.headers.get("X-Shopify-Shop-Domain"))


def verify_proxy_request(params: QueryDict) -> bool:
    """Shopify also signs the customer's own query parameters, so each parameter that it adds must occur once."""
    if any(len(params.getlist(name)) != 1 for name in ("shop", "timestamp", "logged_in_customer_id", "signature")):
        return False
    message = "".join(sorted(f"{name}={','.join(values)}" for name, values in params.lists() if name != "signature"))
    # Pairs are joined with no separator, so an id embedded in another value could be split out under one signature.
    if message.count("logged_in_customer_id=") != 1:
        return False
    if not constant_time_compare(_compute_hmac(message.encode()).hex(), str(params["signature"])):
        return False
    age_seconds = timezone.now().timestamp() - int(str(params["timestamp"]))
    return _is_configured_shop(params["shop"]) and abs(age_seconds) <= PROXY_TOLERANCE_SECONDS


def _is_configured_shop(domain: object) -> bool:
    return bool(settings.SHOPIFY_CLIENT_SECRET and settings.SHOPIFY_SHOP) and domain == settings.SHOPIFY_SHOP


def _compute_hmac(message: bytes) -> bytes:
    return hmac.digest(settings.SHOPIFY_CLIENT_SECRET.encode(), message, "sha256")
