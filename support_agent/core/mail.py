"""Converts the mail environment variables to Django settings."""

from email.utils import parseaddr, quote
from typing import Any
from urllib.parse import urlsplit

import environ

SMTP_TIMEOUT_SECONDS = 10


def build_mailer_config(email_url: str) -> dict[str, Any]:
    """Return the `MAILERS` entry for `email_url`. An empty URL selects the backend that discards messages."""
    parsed = environ.Env.email_url_config(email_url or "dummymail://")
    scheme = urlsplit(email_url).scheme
    options: dict[str, Any] = {}  # each backend rejects options that it does not define
    if scheme.startswith("smtp"):
        options = {
            "host": parsed["EMAIL_HOST"] or "",
            # smtplib's defaults. Django's default for STARTTLS, 587, would redirect a URL that has no port.
            "port": parsed["EMAIL_PORT"] or (465 if parsed.get("EMAIL_USE_SSL") else 25),
            "username": parsed["EMAIL_HOST_USER"],
            "password": parsed["EMAIL_HOST_PASSWORD"],
            "use_tls": bool(parsed.get("EMAIL_USE_TLS")),
            "use_ssl": bool(parsed.get("EMAIL_USE_SSL")),
            "timeout": SMTP_TIMEOUT_SECONDS,
        }
    elif scheme == "filemail":
        options = {"file_path": parsed["EMAIL_FILE_PATH"]}
    return {"BACKEND": parsed["EMAIL_BACKEND"], "OPTIONS": options}


def quote_display_name(sender: str) -> str:
    """Quote a display name that contains a period, as in `Shop Inc. <a@example.com>`: the SMTP backend requires it."""
    display_name, address = parseaddr(sender)
    return f'"{quote(display_name)}" <{address}>' if "." in display_name else sender
