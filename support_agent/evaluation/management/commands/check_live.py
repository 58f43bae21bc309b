from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError

from support_agent.evaluation.live_checks import LiveCheckFailed, check_anthropic, check_stripe


class Command(BaseCommand):
    help = "Checks Anthropic and Stripe with your keys: two model calls and, in Stripe's test mode only, one refund."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        services = [
            ("Anthropic", settings.ANTHROPIC_BASE_URL, check_anthropic),
            ("Stripe", settings.STRIPE_API_BASE, check_stripe),
        ]
        failed_names = []
        for name, url, check_service in services:
            self.stdout.write(f"{name}, at {url}")
            try:
                for message in check_service():
                    self.stdout.write(f"  {message}")
            except LiveCheckFailed as error:
                self.stdout.write(f"  FAILED: {error}")
                failed_names.append(name)
        if failed_names:
            raise CommandError(f"The check failed for {' and '.join(failed_names)}.")
