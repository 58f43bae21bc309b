"""The directory that holds the embedded database and the generated secret key."""

import contextlib
import os
import secrets
import tempfile
from pathlib import Path

from support_agent.core.environment import InvalidSetting


def get_data_directory() -> Path:
    directory = Path(os.environ.get("SUPPORT_AGENT_HOME") or "~/.support-agent").expanduser().resolve()
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidSetting("SUPPORT_AGENT_HOME", f"must be a directory that can be created ({error})") from None
    if not os.access(directory, os.W_OK):
        problem = f"must be a directory that this user can write to, and {directory} is not"
        raise InvalidSetting("SUPPORT_AGENT_HOME", problem)
    return directory


def get_or_create_secret_key(directory: Path) -> str:
    path = directory / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=directory) as temporary_file, contextlib.suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(50))
            temporary_file.flush()
            # Linking is atomic and fails if `path` exists, so concurrent processes all read the same complete key.
            path.hardlink_to(temporary_file.name)
    return path.read_text().strip()
