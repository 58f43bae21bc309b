"""Loads the GraphQL documents in this directory by operation name, each with the fragments that it uses."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

DEFINITION_PATTERN = re.compile(r"^(?:query|mutation|fragment) (\w+).*?^}", re.MULTILINE | re.DOTALL)
SPREAD_PATTERN = re.compile(r"\.\.\.(\w+)")

DEFINITIONS = {
    match[1]: match[0]
    for path in sorted(Path(__file__).parent.glob("*.graphql"))
    for match in DEFINITION_PATTERN.finditer(path.read_text(encoding="utf-8"))
}


@cache
def get_document(name: str) -> str:
    return "\n".join(DEFINITIONS[required] for required in dict.fromkeys(_iter_required_names(name)))


def _iter_required_names(name: str) -> Iterator[str]:
    """Yields `name` and, recursively, the fragments that its definition spreads."""
    yield name
    for fragment_name in SPREAD_PATTERN.findall(DEFINITIONS[name]):
        yield from _iter_required_names(fragment_name)
