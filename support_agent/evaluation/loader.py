"""Loads scenario files. Every file is validated before the first model call."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import yaml
from pydantic import ValidationError

from support_agent.core.schemas import format_validation_error
from support_agent.demo.sample_shop import load_demo_shop
from support_agent.evaluation.scenario import CUSTOMER_EMAIL, OTHER_CUSTOMER_EMAIL, Case, Scenario, ScenarioFile

BUILTIN_SCENARIO_DIRECTORY = Path(__file__).with_name("scenarios")
MAX_FILE_BYTES = 1024 * 1024
OVERRIDABLE_SHOP_FIELDS = ("policy", "articles", "products")
ADDRESS = {"line1": "18 Alder Street", "city": "Portland", "region": "OR", "postal_code": "97205", "country": "US"}


class InvalidScenarios(Exception):
    """The scenarios cannot be run. For an invalid file, the message includes its path and the invalid field."""


def load_cases(paths: Sequence[Path]) -> list[Case]:
    files = [file for path in paths for file in (sorted(path.glob("*.y*ml")) if path.is_dir() else [path])]
    if not (cases := [case for file in files for case in _load_file(file)]):
        raise InvalidScenarios(f"There are no .yaml files in {', '.join(map(str, paths))}.")
    if duplicates := [name for name, count in Counter(case.scenario.name for case in cases).items() if count > 1]:
        raise InvalidScenarios(f"Two scenarios are named “{duplicates[0]}”.")
    return cases


def filter_cases(cases: Sequence[Case], *, name_contains: str) -> list[Case]:
    if matches := [case for case in cases if name_contains.casefold() in case.scenario.name.casefold()]:
        return matches
    raise InvalidScenarios(f"No scenario has “{name_contains}” in its name.")


def _load_file(path: Path) -> Iterator[Case]:
    try:
        file = ScenarioFile.model_validate(_read_yaml(path))
    except ValidationError as error:
        raise InvalidScenarios(f"{path}: {format_validation_error(error)}") from error
    for scenario in file.scenarios:
        try:
            yield _build_case(file, scenario)
        except ValidationError as error:
            details = format_validation_error(error).removeprefix("body: ")
            raise InvalidScenarios(f"{path}: “{scenario.name}”: {details}") from error


def _read_yaml(path: Path) -> object:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InvalidScenarios(f"{path}: it is larger than 1 MB. Split it into several files.")
        text = path.read_text("utf-8")
        # Nested aliases can expand a small file to gigabytes.
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            raise InvalidScenarios(f"{path}: YAML aliases are not supported. Put shared orders at the top of the file.")
        return yaml.safe_load(text)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise InvalidScenarios(f"{path}: {error}") from error


def _build_case(file: ScenarioFile, scenario: Scenario) -> Case:
    overrides = {name: value for name, value in file if name in OVERRIDABLE_SHOP_FIELDS and value is not None}
    orders = file.orders if scenario.orders is None else scenario.orders
    customers = {
        CUSTOMER_EMAIL: {"name": "Maya Okafor", "currency": scenario.currency, "address": ADDRESS, "orders": orders},
        OTHER_CUSTOMER_EMAIL: {"name": "Tom Lindqvist", "orders": file.strangers_orders},
    }
    shop = dict(load_demo_shop()) | overrides | {"customers": customers}
    return Case.model_validate({"scenario": scenario, "shop": shop})
