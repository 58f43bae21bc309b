"""EMAIL_URL and DEFAULT_FROM_EMAIL, through Django's real backends and a mock of smtplib."""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import ANY, MagicMock, patch

import pytest
from django.core.mail import send_mail
from pytest_django import Settings

from support_agent.core.mail import build_mailer_config, quote_display_name
from support_agent.notifications.backends import DeliveryFailed, send_email


@pytest.fixture(autouse=True)
def smtp_classes() -> Iterator[dict[str, MagicMock]]:
    with patch("smtplib.SMTP") as plain_class, patch("smtplib.SMTP_SSL") as ssl_class:
        yield {"SMTP": plain_class, "SMTP_SSL": ssl_class}


def send_message(settings: Settings, email_url: str, sender: str = "shop@example.com") -> None:
    settings.MAILERS = {"default": build_mailer_config(email_url)}
    send_mail("Subject", "Message body", sender, ["ada@example.org"])


@pytest.mark.parametrize(
    ("email_url", "class_name", "expected_port", "expected_starttls"),
    [
        ("smtp://localhost", "SMTP", 25, False),
        ("smtp+tls://localhost", "SMTP", 25, True),
        ("smtp+tls://localhost:587", "SMTP", 587, True),
        ("smtp+ssl://localhost", "SMTP_SSL", 465, False),
        ("smtp+ssl://localhost:2465", "SMTP_SSL", 2465, False),
    ],
)
def test_url_selects_port_and_tls(
    settings: Settings,
    smtp_classes: dict[str, MagicMock],
    email_url: str,
    class_name: str,
    expected_port: int,
    expected_starttls: bool,
) -> None:
    send_message(settings, email_url)

    smtp_class = smtp_classes[class_name]
    assert smtp_class.call_args.args == ("localhost", expected_port)
    assert smtp_class.call_args.kwargs["timeout"] == 10
    assert smtp_class.return_value.starttls.called is expected_starttls
    smtp_class.return_value.login.assert_not_called()


def test_credentials_are_percent_decoded(settings: Settings, smtp_classes: dict[str, MagicMock]) -> None:
    send_message(settings, "smtp+tls://shop%40example.com:p%2Fw@localhost:587")

    smtp_classes["SMTP"].return_value.login.assert_called_once_with("shop@example.com", "p/w")


def test_file_backend_writes_to_the_url_path(settings: Settings, tmp_path: Path) -> None:
    send_message(settings, f"filemail:///{tmp_path}")

    [message_file] = tmp_path.iterdir()
    assert "Message body" in message_file.read_text()


@pytest.mark.parametrize(("email_url", "expected_output"), [("consolemail://", True), ("", False)])
def test_console_and_empty_urls_open_no_connection(
    settings: Settings,
    smtp_classes: dict[str, MagicMock],
    capsys: pytest.CaptureFixture[str],
    email_url: str,
    expected_output: bool,
) -> None:
    send_message(settings, email_url)

    assert ("Message body" in capsys.readouterr().out) is expected_output
    smtp_classes["SMTP"].assert_not_called()


@pytest.mark.parametrize("display_name", ["", "Shop", "Shop Inc.", '"Shop, Inc."', "Café S.A."])
def test_sender_may_have_a_display_name(
    settings: Settings, smtp_classes: dict[str, MagicMock], display_name: str
) -> None:
    send_message(settings, "smtp://localhost", quote_display_name(f"{display_name} <shop@example.com>"))

    smtp_classes["SMTP"].return_value.sendmail.assert_called_once_with("shop@example.com", ["ada@example.org"], ANY)


@pytest.mark.usefixtures("db")
@pytest.mark.parametrize("address", ["ıda@example.org", "=?utf-8?q?ada?=@example.org"])
def test_address_rejected_by_the_smtp_backend_is_a_final_failure(settings: Settings, address: str) -> None:
    settings.MAILERS = {"default": build_mailer_config("smtp://localhost")}

    with pytest.raises(DeliveryFailed, match="invalid sender or recipient address") as raised:
        send_email(address, "Subject", "Message body")

    assert raised.value.is_final
