from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from approvals.exceptions import ServiceUnavailable
from support_agent.shop.gateways import get_configured_payment_gateways
from support_agent.shop.services.reconciliation import RECONCILIATION_DAYS, reconcile_refunds

MAX_DAYS = 3650
EXIT_DIFFERENCES = 1
EXIT_NOT_COMPARED = 2


class Command(BaseCommand):
    help = "Compares our refunds with the payment provider's. Exits with 1 on a difference, and 2 if it could not."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--days", type=int, default=RECONCILIATION_DAYS, help="How far back. Default: %(default)s.")

    def handle(self, *args: Any, days: int, **options: Any) -> None:
        if not 1 <= days <= MAX_DAYS:
            raise CommandError(f"--days must be from 1 to {MAX_DAYS}.", returncode=EXIT_NOT_COMPARED)
        if not get_configured_payment_gateways():
            raise CommandError("No payment provider is connected.", returncode=EXIT_NOT_COMPARED)
        try:
            report = reconcile_refunds(days=days, actor="command")
        except ServiceUnavailable as error:
            raise CommandError(f"The provider could not be read ({error}).", returncode=EXIT_NOT_COMPARED) from error
        for difference in report.differences:
            self.stdout.write(str(difference))
        summary = f"Refunds checked: {report.checked}. Differences: {len(report.differences)}."
        if report.differences:
            raise CommandError(summary, returncode=EXIT_DIFFERENCES)
        self.stdout.write(summary)
