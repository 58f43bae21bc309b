"""Executes GraphQL operations over records: dicts whose values may be resolvers that take a field's arguments.

If `TEST_SHOPIFY_SCHEMA` is set, graphql-core executes them, and so validates every document, variable and response.
Otherwise the same documents are resolved over the same records without validation.
"""

import gzip
import json
import math
import os
from functools import cache
from pathlib import Path

import graphql
from graphql import FieldNode, FragmentSpreadNode, OperationDefinitionNode, value_from_ast_untyped

from support_agent.integrations.shopify.graphql.client import API_VERSION

SCHEMA_DIRECTORY = os.environ.get("TEST_SHOPIFY_SCHEMA", "")
SCHEMA_FILE = Path(SCHEMA_DIRECTORY) / f"admin_{API_VERSION}.json.gz"


class SchemaViolation(Exception):
    """Shopify would have rejected the request, or could not have sent the response."""


@cache
def load_schema():
    if not SCHEMA_DIRECTORY:
        return None
    introspection = json.loads(gzip.decompress(SCHEMA_FILE.read_bytes()))
    return graphql.build_client_schema(introspection.get("data", introspection), assume_valid=True)


@cache
def parse_document(text):
    document = graphql.parse(text)
    if load_schema() and (errors := graphql.validate(load_schema(), document)):
        raise SchemaViolation(errors)
    return document


class Operation:
    def __init__(self, text, variables):
        self.document = parse_document(text)
        self.variables = variables
        definitions = self.document.definitions
        [self.definition] = [node for node in definitions if isinstance(node, OperationDefinitionNode)]
        self.fragments = {node.name.value: node for node in definitions if node is not self.definition}
        self.is_mutation = self.definition.operation.value == "mutation"

    @property
    def idempotency_key(self):
        directives = self.definition.selection_set.selections[0].directives or []
        return next((self.get_arguments(node)["key"] for node in directives if node.name.value == "idempotent"), None)

    def execute(self, root):
        if load_schema() is None:
            return self.resolve_selections(root, self.definition)
        result = graphql.execute_sync(load_schema(), self.document, root, variable_values=self.variables)
        if result.errors:
            raise SchemaViolation(result.errors) from result.errors[0].original_error
        return result.data

    def compute_cost(self, node=None):
        """An object costs 1 and a mutation 10. A connection's cost grows with the logarithm of `first`."""
        total = 10 if node is None and self.is_mutation else 0
        for field in self.iter_fields(node or self.definition):
            if field.selection_set and field.name.value != "pageInfo":
                page_size = self.get_arguments(field).get("first")
                child_cost = self.compute_cost(field)
                total += 2 + child_cost * math.floor(2 * math.log(max(page_size, 2))) if page_size else 1 + child_cost
        return total

    def resolve_selections(self, record, node):
        if record is None or node.selection_set is None:
            return record
        if isinstance(record, list):
            return [self.resolve_selections(item, node) for item in record]
        result = {}
        for field in self.iter_fields(node):
            value = record.get(field.name.value)
            value = value(None, **self.get_arguments(field)) if callable(value) else value
            result[(field.alias or field.name).value] = self.resolve_selections(value, field)
        return result

    def iter_fields(self, node):
        for selection in node.selection_set.selections:
            if isinstance(selection, FieldNode):
                yield selection
            elif isinstance(selection, FragmentSpreadNode):
                yield from self.iter_fields(self.fragments[selection.name.value])
            else:
                yield from self.iter_fields(selection)

    def get_arguments(self, node):
        values = {
            argument.name.value: value_from_ast_untyped(argument.value, self.variables)
            for argument in node.arguments or []
        }
        return {name: value for name, value in values.items() if value is not graphql.Undefined}


def build_connection(nodes):
    """Returns a paginating resolver. `nodes` is a list that may grow, or a function of the field's other arguments."""

    def resolve_page(_, first, after=None, **arguments):
        assert 0 < first <= 250
        all_nodes = nodes(**arguments) if callable(nodes) else nodes
        start = int(after or 0)
        page_info = {"hasNextPage": start + first < len(all_nodes), "endCursor": str(start + first)}
        return {"nodes": all_nodes[start : start + first], "pageInfo": page_info}

    return resolve_page
