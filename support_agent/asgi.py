"""The ASGI entry point, which the `web` command runs after its start-up checks."""

import django

django.setup(set_prefix=False)

from support_agent.server.application import application  # noqa: E402 (it imports models)

__all__ = ["application"]
