from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser
from rich.console import Console
from rich.progress import Progress

from support_agent.importing.parsers import ExportError, ReadOptions
from support_agent.importing.services.imports import import_file


class Command(BaseCommand):
    help = "Loads an order export from Shopify or WooCommerce, or one in the plain layout. It is safe to repeat."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="CSV or xlsx.")
        parser.add_argument("--dry-run", action="store_true", help="Say what would change, and save nothing.")
        parser.add_argument("--date-order", choices=["dmy", "mdy"], help="For dates such as 01/02/2026.")
        parser.add_argument("--decimal-mark", choices=[".", ","], metavar="MARK", help="For amounts such as 1.234.")
        parser.add_argument("--time-zone", help="For dates with no offset, such as Europe/Berlin. Default: UTC.")
        parser.add_argument("--currency", help="For a file that names none.")
        parser.add_argument("--encoding", help="For a CSV that is not UTF-8, such as cp1252.")

    def handle(self, *args: Any, file: Path, dry_run: bool, **options: Any) -> None:
        read_options = ReadOptions.from_mapping(options)
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
            task_id = progress.add_task("", total=None)

            def show_progress(stage: str, completed_count: int, total_count: int) -> None:
                progress.update(task_id, description=stage, completed=completed_count, total=total_count or None)

            try:
                summary = import_file(file, read_options, dry_run=dry_run, actor="command", on_progress=show_progress)
            except ExportError as error:
                raise CommandError(error) from error
            except KeyboardInterrupt:
                raise CommandError("Stopped. Run it again to finish: no order is imported twice.") from None
        self.stdout.write("\n  ".join([summary.headline, *summary.notes]))
