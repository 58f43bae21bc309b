"""Settings for `--demo`: a separate data directory, and no real provider, shop, database, queue, mail or Slack."""

import os

from support_agent.core.data_directory import get_data_directory
from support_agent.demo.isolation import isolate_environment

ALLOWED_VARIABLES = {
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_BASE_URL",
    "SUPPORT_AGENT_MODEL",
    "SUPPORT_AGENT_DAILY_MODEL_USD",
    "SUPPORT_AGENT_LEASE_SECONDS",
    "SUPPORT_AGENT_WIDGET_ORIGINS",
}

base_data_directory = get_data_directory()
isolate_environment(ALLOWED_VARIABLES, base_data_directory / "demo")

from support_agent.settings import *  # noqa: E402, F403
from support_agent.settings import ANTHROPIC_API_KEY, INSTALLED_APPS, OFFLINE_MODEL  # noqa: E402

os.environ["SUPPORT_AGENT_HOME"] = str(base_data_directory)  # a child process appends `demo` again

DEMO = True
INSTALLED_APPS = ["support_agent.demo", *INSTALLED_APPS]  # first, so that it overrides the `serve` command
ROOT_URLCONF = "support_agent.demo.urls"
# Browsers share cookies between ports, and a real installation may be running on another.
SESSION_COOKIE_NAME = "demo_sessionid"
CSRF_COOKIE_NAME = "demo_csrftoken"

if not ANTHROPIC_API_KEY:
    MODEL = OFFLINE_MODEL
    MODEL_PRICES = [0, 0]

CHAT_STARTERS = [
    "I was charged twice for order A-1842. Please refund the duplicate $79 charge.",
    "The espresso machine in order A-1857 arrived damaged. Please refund $450.",
    "Where is my order?",
    "Can I swap my sweater for a large?",
    "How long does shipping take?",
]
