from collections.abc import Iterator

from django.conf import settings


def check_stripe_settings() -> Iterator[str]:
    if settings.STRIPE_API_KEY and not settings.STRIPE_API_KEY.startswith(("sk_", "rk_")):
        yield "STRIPE_API_KEY must be a secret or restricted key, which starts with sk_ or rk_."
    if settings.STRIPE_WEBHOOK_SECRET and not settings.STRIPE_WEBHOOK_SECRET.startswith("whsec_"):
        yield "STRIPE_WEBHOOK_SECRET must be the webhook's signing secret, which starts with whsec_."
    if settings.STRIPE_WEBHOOK_SECRET and not settings.STRIPE_API_KEY:
        yield "STRIPE_API_KEY is not set, so the events that STRIPE_WEBHOOK_SECRET lets in cannot be looked up."
