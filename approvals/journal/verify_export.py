"""Checks a JSON Lines export of the whole journal. It needs no server, database or secret."""

import json
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError
from pathlib import Path

from rich import progress
from rich.console import Console

from approvals.journal.verification.verifier import describe_missing_seal, verify_records


def parse_receipt(text: str) -> str:
    if not re.fullmatch(r"[0-9]+:[0-9a-f]{32}", text):
        raise ArgumentTypeError("a receipt is a seal's number, a colon and 32 hex digits")
    return text


def parse_public_key(text: str) -> str:
    if not re.fullmatch(r"[0-9a-f]{64}", text):
        raise ArgumentTypeError("a public key is 64 hex digits")
    return text


def add_receipt_option(parser: ArgumentParser) -> None:
    help_text = "A receipt from an earlier check. Its seal must still be there."
    parser.add_argument("--receipt", dest="receipts", type=parse_receipt, action="append", default=[], help=help_text)


def main() -> None:
    parser = ArgumentParser("python -m approvals.journal.verify_export", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument(
        "--public-key", required=True, type=parse_public_key, help="Shown on the page /audit/integrity/."
    )
    add_receipt_option(parser)
    options = parser.parse_args()
    console = Console(stderr=True)
    try:
        with progress.open(
            options.file, "rb", console=console, transient=True, disable=not console.is_terminal
        ) as file:
            if json.loads(file.readline(1000)) != {"type": "start", "version": 1, "complete": True}:
                parser.error("only an export of the whole log, made with no filter, can be verified")
            report = verify_records(map(json.loads, file), options.public_key, options.receipts)
    except OSError as error:
        parser.error(str(error))
    except ValueError:
        parser.error("this is not a JSON Lines export of the journal")
    if not report.problems and not report.receipt:
        report.add_problem("The export has no seal, so nothing in it is signed.")
    if any(describe_missing_seal(receipt) in report.problems for receipt in options.receipts):
        report.notes.append("An export cannot hold a seal that was made after it. Check that the receipt is the older.")
    print(report)
    sys.exit(1 if report.problems else 0)


if __name__ == "__main__":
    main()
