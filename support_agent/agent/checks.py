from collections.abc import Iterator

from django.conf import settings


def check_model_settings() -> Iterator[str]:
    if not settings.ANTHROPIC_API_KEY:
        yield "ANTHROPIC_API_KEY is not set. To try the product with no key, run `serve --demo`."
    if settings.MODEL == settings.OFFLINE_MODEL:
        yield "SUPPORT_AGENT_MODEL names the offline model, which is only for the demo."
    if len(settings.MODEL_PRICES) not in (0, 2):
        yield "SUPPORT_AGENT_MODEL_PRICES takes two numbers: dollars for a million tokens in, and out."
