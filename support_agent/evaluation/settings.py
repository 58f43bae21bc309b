"""Settings for an evaluation worker: a temporary data directory, and only the real model and extension settings."""

from pathlib import Path
from tempfile import TemporaryDirectory

from support_agent.demo.isolation import isolate_environment

ALLOWED_VARIABLES = {
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "SUPPORT_AGENT_MODEL",
    "SUPPORT_AGENT_MODEL_PRICES",
    "SUPPORT_AGENT_EXTENSIONS",
}

data_directory = TemporaryDirectory(prefix="support-agent-evaluation-")  # removed when the process exits
isolate_environment(ALLOWED_VARIABLES, Path(data_directory.name))

from support_agent.settings import *  # noqa: E402, F403

MAX_MESSAGES_PER_MINUTE = 1000  # scenarios send messages faster than the default rate limit allows
