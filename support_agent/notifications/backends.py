"""Sends one message by email or to Slack."""

import html
import smtplib
from datetime import timedelta
from email.errors import MessageError
from typing import Any

import requests
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.mail import EmailMessage
from django.core.validators import validate_email
from django.db import close_old_connections

from support_agent.notifications.staff_digest import Digest

SLACK_TIMEOUT_SECONDS = 10
MAX_RETRY_AFTER_SECONDS = 3600


class DeliveryFailed(Exception):
    """`reason` is logged and journaled, so it must not contain an address. If `is_final`, there is no retry."""

    def __init__(self, reason: str, *, is_final: bool = False, retry_after: timedelta = timedelta()) -> None:
        super().__init__(reason)
        self.is_final = is_final
        self.retry_after = retry_after


def send_email(address: str, subject: str, body: str) -> None:
    try:
        validate_email(address)  # in a header, brackets or a colon would parse as a different recipient
    except ValidationError as error:
        raise DeliveryFailed("not an email address", is_final=True) from error
    headers = {"Auto-Submitted": "auto-generated"}  # suppresses out-of-office replies
    close_old_connections()  # returns the connection to the pool for the duration of the network call
    try:
        EmailMessage(" ".join(subject.split()), body, to=[address], headers=headers).send()
    except smtplib.SMTPRecipientsRefused as error:
        [(smtp_code, _)] = error.recipients.values()
        reason = f"the mail server refused the address ({smtp_code})"
        raise DeliveryFailed(reason, is_final=smtp_code >= 500) from error
    except OSError as error:
        raise DeliveryFailed(type(error).__name__) from error
    except (ValueError, MessageError) as error:  # the SMTP backend rejects some addresses that `validate_email` accepts
        raise DeliveryFailed("invalid sender or recipient address", is_final=True) from error


def send_slack_message(digest: Digest) -> None:
    blocks: list[dict[str, Any]] = [{"type": "header", "text": _build_plain_text(digest.headline)}]
    for item in digest.items:
        blocks.append({"type": "section", "text": _build_plain_text(item.text)})
        if item.link:
            blocks.append({"type": "context", "elements": [{"type": "mrkdwn", "text": f"<{item.link}|Open>"}]})
    payload = {"text": digest.headline, "blocks": blocks, "unfurl_links": False}
    close_old_connections()
    try:
        response = requests.post(
            settings.SLACK_WEBHOOK_URL, json=payload, timeout=SLACK_TIMEOUT_SECONDS, allow_redirects=False
        )
    except requests.RequestException as error:
        raise DeliveryFailed(type(error).__name__) from error  # `str(error)` contains the secret webhook URL
    if (status := response.status_code) != 200:
        header = response.headers.get("Retry-After", "")
        retry_after = timedelta(seconds=min(int(header) if header.isdecimal() else 0, MAX_RETRY_AFTER_SECONDS))
        is_final = status < 500 and status != 429
        raise DeliveryFailed(f"Slack answered {status}", is_final=is_final, retry_after=retry_after)


def _build_plain_text(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": html.escape(text, quote=False), "emoji": False}
