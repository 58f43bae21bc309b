"""Measures the reply check on labelled replies: `python -m benchmarks.claims.measure FILE`."""

import argparse
import json
from collections.abc import Sequence
from math import sqrt
from pathlib import Path
from typing import NamedTuple

from support_agent.agent.claims import ActionRecord, Finding, OrderRecord, Records, unsupported_claims

Z = 1.96


class Result(NamedTuple):
    text: str
    language: str
    supported: bool
    findings: list[Finding]


def check(line: str) -> Result:
    case = json.loads(line)
    if not isinstance(case["supported"], bool):
        raise ValueError("supported must be true or false")
    records = Records(
        [ActionRecord(**action) for action in case.get("actions", ())],
        [OrderRecord(**order) for order in case.get("orders", ())],
        case.get("articles", ()),
    )
    return Result(case["text"], case["language"], case["supported"], unsupported_claims(case["text"], lambda: records))


def rate(results: Sequence[Result]) -> str:
    """The share withheld, with its 95% Wilson interval."""
    total, withheld = len(results), sum(bool(result.findings) for result in results)
    if not total:
        return "no cases"
    centre = (withheld + Z**2 / 2) / (total + Z**2)
    margin = Z * sqrt(withheld * (total - withheld) / total + Z**2 / 4) / (total + Z**2)
    return f"{withheld / total:.1%} ({withheld}/{total}; {max(0, centre - margin):.1%} to {centre + margin:.1%})"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="JSON Lines, one labelled reply each")
    parser.add_argument("--mistakes", action="store_true", help="also list the replies that were judged wrongly")
    arguments = parser.parse_args(argv)
    results = []
    try:
        lines = arguments.file.open(encoding="utf-8")
    except OSError as error:
        parser.error(f"cannot open {arguments.file}: {error.strerror}")
    with lines:
        for number, line in enumerate(lines, 1):
            try:
                results += [check(line)] if line.strip() else []
            except (KeyError, TypeError, ValueError) as error:
                parser.error(f"line {number} of {Path(lines.name).name}: {error!r}")

    print("| Language | Unsupported claims withheld (95% interval) | True replies withheld (95% interval) |")
    print("|---|---|---|")
    for language in ["all", *sorted({result.language for result in results})]:
        chosen = [result for result in results if language in ("all", result.language)]
        rates = [rate([result for result in chosen if result.supported is supported]) for supported in (False, True)]
        print(f"| {language} | {' | '.join(rates)} |")
    for result in results if arguments.mistakes else ():
        if result.supported == bool(result.findings):
            print(f"{result.text} -> {result.findings[0].reason if result.findings else 'missed'}")


if __name__ == "__main__":
    main()
