from typing import Any

from django.core.management import BaseCommand, CommandParser
from rich.console import Console
from rich.progress import Progress

from approvals.journal.seals import get_public_key
from approvals.journal.verification.services import verify_journal
from approvals.journal.verify_export import add_receipt_option


class Command(BaseCommand):
    help = "Checks every entry and seal of the journal. Exits 1, naming the first bad entry of each chain, if any is."

    def add_arguments(self, parser: CommandParser) -> None:
        add_receipt_option(parser)

    def handle(self, *args: Any, receipts: list[str], **options: Any) -> None:
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task_id = progress.add_task("Verifying", total=100)
            report = verify_journal(receipts, lambda percent: progress.update(task_id, completed=percent))
        self.stdout.write(str(report))
        if report.problems:
            raise SystemExit(1)
        self.stdout.write(f"Public key: {get_public_key()}")
