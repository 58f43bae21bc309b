from ipaddress import ip_address

from django.conf import settings
from django.http import HttpRequest
from django.utils.deprecation import MiddlewareMixin


class ClientAddressMiddleware(MiddlewareMixin):
    """Sets `REMOTE_ADDR` from `X-Forwarded-For`, so that rate limits apply to each client instead of the proxy.

    Each proxy appends its peer's address. Entries before the last `TRUSTED_PROXY_COUNT` are client-controlled.
    """

    def process_request(self, request: HttpRequest) -> None:
        if settings.TRUSTED_PROXY_COUNT and (forwarded_for := request.META.get("HTTP_X_FORWARDED_FOR")):
            address = forwarded_for.split(",")[-settings.TRUSTED_PROXY_COUNT :][0].strip()
            try:
                request.META["REMOTE_ADDR"] = str(ip_address(address))
            except ValueError:
                return
