"""Builds form fields from the JSON schema of a tool's arguments, so that a new tool needs no template."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django import forms

from support_agent.core.money import format_money
from support_agent.dashboard.forms.fields import AmountField
from support_agent.dashboard.selectors.detail import list_replacement_variants
from support_agent.shop.models import Order
from support_agent.ui.labels import get_argument_label, humanize_name

MIN_ARRAY_ROWS = 4
MAX_ARRAY_ROWS = 100
MAX_OBJECT_DEPTH = 4
EMPTY_VALUES: tuple[Any, ...] = (None, "", [], {})

# Property names and array indexes, from the root of the arguments.
type ArgumentPath = tuple[str | int, ...]
# Extracts one argument's value from a form's `cleaned_data`.
type ValueReader = Callable[[Mapping[str, Any]], Any]


def build_field_name(path: ArgumentPath) -> str:
    return ".".join(map(str, ("args", *path)))


@dataclass
class ArgumentFieldBuilder:
    """The fields check types and simple bounds only. The tool's `Args` model does the full validation."""

    order: Order
    definitions: dict[str, Any]
    fields: dict[str, forms.Field] = field(default_factory=dict)
    # Field names by `(heading, is_extra_row)`. An extra row is any row of an array after the first.
    groups: dict[tuple[str, bool], list[str]] = field(default_factory=dict)

    def add_fields(self, schema: dict[str, Any], path: ArgumentPath = (), *, required: bool = True) -> ValueReader:
        schema = self._resolve_schema(schema)
        if "properties" in schema and len(path) < MAX_OBJECT_DEPTH:
            return self._add_object_fields(schema, path, required)
        if "items" in schema and not any(isinstance(key, int) for key in path):
            return self._add_array_fields(schema, path, required)
        return self._add_single_field(schema, path, required)

    def _add_object_fields(self, schema: dict[str, Any], path: ArgumentPath, required: bool) -> ValueReader:
        required_names = schema.get("required", []) if required else []
        readers = {
            name: self.add_fields(subschema, (*path, name), required=name in required_names)
            for name, subschema in schema["properties"].items()
        }
        return lambda data: {name: value for name, read in readers.items() if (value := read(data)) not in EMPTY_VALUES}

    def _add_array_fields(self, schema: dict[str, Any], path: ArgumentPath, required: bool) -> ValueReader:
        max_rows = min(schema.get("maxItems", MAX_ARRAY_ROWS), MAX_ARRAY_ROWS)
        row_count = min(max(len(self.order.lines), MIN_ARRAY_ROWS), max_rows)
        required_count = schema.get("minItems", 0) if required else 0
        readers = [
            self.add_fields(schema["items"], (*path, index), required=index < required_count)
            for index in range(row_count)
        ]
        return lambda data: [value for read in readers if (value := read(data)) not in EMPTY_VALUES]

    def _add_single_field(self, schema: dict[str, Any], path: ArgumentPath, required: bool) -> ValueReader:
        name = build_field_name(path)
        self.fields[name] = self._build_field(schema, path, required)
        group_path = path if isinstance(path[-1], int) else path[:-1]
        heading = " ".join(str(key + 1) if isinstance(key, int) else humanize_name(key) for key in group_path)
        is_extra_row = any(isinstance(key, int) and key > 0 for key in path)
        self.groups.setdefault((heading, is_extra_row), []).append(name)
        return lambda data: data.get(name)

    def _resolve_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        """Follows `$ref`, and reduces `anyOf` to its only non-null option, or else to a string if it allows one."""
        keywords = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf")}
        if "$ref" in schema:
            return self._resolve_schema(self.definitions[schema["$ref"].rpartition("/")[2]] | keywords)
        options = [option for option in schema.get("anyOf", []) if option.get("type") != "null"]
        if len(options) == 1:
            return self._resolve_schema(options[0] | keywords)
        has_string_option = any(option.get("type") == "string" for option in options)
        return keywords | {"type": "string"} if has_string_option else schema

    def _build_field(self, schema: dict[str, Any], path: ArgumentPath, required: bool) -> forms.Field:
        name = next(key for key in reversed(path) if isinstance(key, str))
        label = get_argument_label(name.removesuffix("_cents"))
        json_type = schema.get("type")
        if json_type == "integer" and name.endswith("_cents"):
            return AmountField(self.order.currency, label=label, required=required)
        options: dict[str, Any] = {"label": label, "required": required, "help_text": schema.get("description", "")}
        if (choice_labels := self._get_choice_labels(name, schema)) is not None:
            values = {str(value): value for value in choice_labels}
            choices = [("", "Choose…"), *((str(value), text) for value, text in choice_labels.items())]
            return forms.TypedChoiceField(choices=choices, coerce=values.get, **options)
        if json_type in ("integer", "number"):
            field_class = forms.IntegerField if json_type == "integer" else forms.FloatField
            return field_class(min_value=schema.get("minimum"), max_value=schema.get("maximum"), **options)
        if json_type == "string":
            widget = forms.TextInput({"type": "date"} if schema.get("format") == "date" else {"autocomplete": "off"})
            return forms.CharField(max_length=schema.get("maxLength", 4000), widget=widget, **options)
        options["label"] = f"{label}, as JSON"
        return forms.JSONField(max_length=4000, **options)

    def _get_choice_labels(self, name: str, schema: dict[str, Any]) -> dict[Any, str] | None:
        if values := schema.get("enum") or ([schema["const"]] if "const" in schema else None):
            return {value: humanize_name(str(value)) for value in values}
        if schema.get("type") == "boolean":
            return {True: "Yes", False: "No"}
        if name == "sku":
            return {line["sku"]: f"{line['name']} ({line['sku']})" for line in self.order.lines}
        return self._replacement_labels if name == "new_sku" else None

    @cached_property
    def _replacement_labels(self) -> dict[Any, str]:
        return {
            variant.sku: f"{variant}, {format_money(variant.unit_cents, variant.currency)}"
            for variant in list_replacement_variants(self.order)
        }
