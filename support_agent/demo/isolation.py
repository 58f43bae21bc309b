"""Isolates a process from the real shop's configuration. It uses an allow-list, so new settings are excluded too."""

import os
import subprocess
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

# HTTP_PROXY and ALL_PROXY are excluded, because they would intercept requests to the fakes on loopback.
SYSTEM_VARIABLES = {
    *("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TERM", "COLUMNS", "NO_COLOR"),
    *("PYTHONPATH", "LD_LIBRARY_PATH", "DJANGO_SETTINGS_MODULE"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"),
}


def filter_environment(allowed_names: Collection[str] = ()) -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name in SYSTEM_VARIABLES or name in allowed_names}


def isolate_environment(allowed_names: Collection[str], data_directory: Path) -> None:
    """Must be called before `support_agent.settings` is imported."""
    env = filter_environment(allowed_names)
    os.environ.clear()
    os.environ.update(env, SUPPORT_AGENT_HOME=str(data_directory))


def start_child_process(module: str, env: Mapping[str, str], *arguments: str, **options: Any) -> subprocess.Popen[str]:
    """Runs `python -m module` with this process's `sys.path`. The child's stdin closes when this process exits."""
    env = {**env, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-m", module, *arguments]
    return subprocess.Popen(command, env=env, stdin=subprocess.PIPE, text=True, **options)
