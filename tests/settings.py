"""The product's own settings, isolated from the environment. `TEST_DATABASE_URL` switches to PostgreSQL and Redis."""

import atexit
import os
import shutil
import tempfile

for name in list(os.environ):
    if name.startswith(("SUPPORT_AGENT_", "ANTHROPIC_", "STRIPE_", "SHOP", "EMAIL_", "SLACK_", "REDIS_", "DATABASE_")):
        del os.environ[name]
os.environ["SUPPORT_AGENT_HOME"] = tempfile.mkdtemp(prefix="support-agent-tests-")
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
atexit.register(shutil.rmtree, os.environ["SUPPORT_AGENT_HOME"], ignore_errors=True)

from support_agent.settings import *  # noqa: E402, F403
from support_agent.settings import DATA_DIRECTORY, DATABASES  # noqa: E402

# A file rather than memory, so that threads really contend for it.
DATABASES["default"]["TEST"] = {
    "NAME": f"support_agent_test_{os.getpid()}" if os.environ["DATABASE_URL"] else str(DATA_DIRECTORY / "test.sqlite3")
}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
MODEL_RETRY_TIMEOUT_SECONDS = 1
WHITENOISE_AUTOREFRESH = True  # otherwise each new client lists every static file
