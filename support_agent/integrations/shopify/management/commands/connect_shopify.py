from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from support_agent.integrations.shopify.checks import check_shopify_settings, is_shopify_configured
from support_agent.integrations.shopify.exceptions import MutationRejected, UnknownResult
from support_agent.integrations.shopify.services.feeds import FEED_NAMES, load_feed
from support_agent.integrations.shopify.services.installation import (
    OPTIONAL_SCOPES,
    REQUIRED_SCOPES,
    fetch_installation,
)
from support_agent.integrations.shopify.services.webhooks import get_webhook_url, register_webhooks

RESUME_HINT = "Run it again to carry on from there."
CREDENTIALS_HINT = "Check SHOPIFY_SHOP and the app's credentials, and that the app is installed."
HINTS_BY_ERROR_CODE = {
    "ACCESS_DENIED": "Give the app access to protected customer data: name, email, phone and address.",
    **dict.fromkeys(["HTTP 400", "HTTP 401", "HTTP 403", "HTTP 404"], CREDENTIALS_HINT),
}
MAX_LISTED_SKIP_REASONS = 20


class Command(BaseCommand):
    help = "Checks the Shopify app's scopes, registers its webhooks, and loads products and orders. Safe to repeat."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--from-start", action="store_true", help="Read everything again, as after a new scope.")

    def handle(self, *args: Any, from_start: bool, **options: Any) -> None:
        if not is_shopify_configured():
            raise CommandError("SHOPIFY_SHOP is not set. It is the shop's domain, such as example.myshopify.com.")
        if problems := list(check_shopify_settings()):
            raise CommandError("\n".join(problems))
        try:
            self.check_installation()
            self.register_webhooks()
            for name in FEED_NAMES:
                self.load_records(name, from_start)
        except UnknownResult as error:
            hint = next((hint for code, hint in HINTS_BY_ERROR_CODE.items() if code in error.code), RESUME_HINT)
            raise CommandError(f"Shopify could not be read ({error.code}). {hint}") from error
        except MutationRejected as error:
            raise CommandError(f"Shopify refused a webhook for {get_webhook_url()}: {error}") from error
        except KeyboardInterrupt:
            raise CommandError(f"Stopped. {RESUME_HINT}") from None

    def check_installation(self) -> None:
        installation = fetch_installation()
        if (domain := installation.shop_domain) != settings.SHOPIFY_SHOP:
            raise CommandError(f"Set SHOPIFY_SHOP to {domain}, which is the name that Shopify signs with.")
        granted = installation.granted_scopes
        if missing := [f"  {scope}, for {use}" for scope, use in REQUIRED_SCOPES.items() if scope not in granted]:
            raise CommandError("\n".join(["Release a version of the app with these scopes, and approve it:", *missing]))
        self.stdout.write(f"Connected to {installation.shop_name} ({domain}).")
        for scope, consequence in OPTIONAL_SCOPES.items():
            if scope not in granted:
                self.stdout.write(f"Without {scope}, {consequence}.")
        if not installation.has_verified_email_accounts:
            self.stdout.write("Legacy customer accounts prove no email, so signed-in customers still need a code.")

    def register_webhooks(self) -> None:
        if url := get_webhook_url():
            self.stdout.write(f"Webhooks go to {url} ({register_webhooks()} newly registered).")
        else:
            self.stdout.write("No webhooks, since SUPPORT_AGENT_URL is not https. Changes arrive every 5 minutes.")

    def load_records(self, feed_name: str, from_start: bool) -> None:
        label = feed_name.capitalize()
        result = load_feed(
            feed_name,
            from_start=from_start,
            on_wait=lambda: self.stdout.write(f"Waiting for another process that is reading the {feed_name}."),
            track_progress=partial(_show_progress_bar, label),
        )
        summary = f"{label} read: {result.record_count:,}."
        if result.skip_reasons:
            summary += f" Left out: {len(result.skip_reasons):,}."
        self.stdout.write("\n  ".join([summary, *result.skip_reasons[:MAX_LISTED_SKIP_REASONS]]))


@contextmanager
def _show_progress_bar(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        yield partial(progress.advance, progress.add_task(label, total=total))
