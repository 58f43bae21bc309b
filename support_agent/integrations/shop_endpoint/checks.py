import base64
from collections.abc import Iterator

from django.conf import settings

MIN_SECRET_BYTES = 16


def check_shop_endpoint_settings() -> Iterator[str]:
    if settings.SHOP_ENDPOINT_URL and len(_decode_secret(settings.SHOP_ENDPOINT_SECRET)) < MIN_SECRET_BYTES:
        yield (
            f"SHOP_ENDPOINT_SECRET must be whsec_ and at least {MIN_SECRET_BYTES} random bytes in base64, "
            "since SHOP_ENDPOINT_URL is set."
        )


def _decode_secret(secret: str) -> bytes:
    try:
        return base64.b64decode(secret.removeprefix("whsec_") + "==")
    except ValueError:
        return b""
