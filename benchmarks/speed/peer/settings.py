from support_agent.settings import *  # noqa: F403
from support_agent.settings import INSTALLED_APPS

INSTALLED_APPS = [*INSTALLED_APPS, "benchmarks.speed.peer"]
ROOT_URLCONF = "benchmarks.speed.peer.urls"
