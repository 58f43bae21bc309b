"""The access token: a legacy app's permanent token, or a 24-hour token from the client credentials grant."""

from datetime import datetime, timedelta

import requests
from django.conf import settings
from django.utils import timezone

from support_agent.integrations.shopify.exceptions import NotExecuted

HTTP_TIMEOUT_SECONDS = (5, 15)
EXPIRY_MARGIN = timedelta(minutes=5)

_token_cache: dict[tuple[str, str, str], tuple[str, datetime]] = {}


def get_access_token(*, rejected_token: str = "") -> str:
    """Tokens are cached per process, in memory only. A cached token that equals `rejected_token` is replaced."""
    if settings.SHOPIFY_ACCESS_TOKEN:
        return settings.SHOPIFY_ACCESS_TOKEN
    credentials = (settings.SHOPIFY_API_BASE, settings.SHOPIFY_CLIENT_ID, settings.SHOPIFY_CLIENT_SECRET)
    token, expires_at = _token_cache.get(credentials, (rejected_token, timezone.now()))
    if token == rejected_token or expires_at <= timezone.now():
        token, _ = _token_cache[credentials] = _request_token(*credentials)
    return token


def _request_token(api_base: str, client_id: str, client_secret: str) -> tuple[str, datetime]:
    form = {"grant_type": "client_credentials", "client_id": client_id, "client_secret": client_secret}
    url = f"{api_base}/admin/oauth/access_token"
    try:
        response = requests.post(url, form, timeout=HTTP_TIMEOUT_SECONDS, allow_redirects=False)
        if response.status_code != 200:
            raise NotExecuted(f"no access token, HTTP {response.status_code}")
        grant = response.json()
    except requests.RequestException as error:
        raise NotExecuted(f"no access token, {type(error).__name__}") from error
    return grant["access_token"], timezone.now() + timedelta(seconds=grant["expires_in"]) - EXPIRY_MARGIN
