from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from approvals.journal.seals import find_sealing_error, get_latest_seal, get_public_key, restart_seals
from approvals.journal.verification.services import find_seal_count_mismatch


class Command(BaseCommand):
    help = "Lets sealing go on after a change of key or a restore from a backup. Every later check reports the restart."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--yes", action="store_true", help="Vouch for the log as it stands.")

    def handle(self, *args: Any, yes: bool, **options: Any) -> None:
        if not (cause := find_sealing_error(get_latest_seal()) or find_seal_count_mismatch()):
            self.stdout.write("The seals need no restart.")
            return
        if not yes:
            raise CommandError(f"{cause}\nA restart vouches for the log as it stands. If you know why, add --yes.")
        restart_seals(cause, actor="command")
        self.stdout.write(f"Sealing goes on. Give your auditors the public key: {get_public_key()}")
