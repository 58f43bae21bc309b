"""Validates every document against Shopify's published schema. The other tests validate variables and responses."""

import graphql
import pytest

from support_agent.integrations.shopify.graphql.documents import DEFINITIONS, get_document
from support_agent.integrations.shopify.graphql.pagination import PAGE_SIZE
from support_agent.integrations.shopify.services.installation import REQUIRED_SCOPES, get_granted_scopes
from support_agent.integrations.shopify.services.webhooks import ORDER_TOPICS, PRODUCT_TOPICS
from tests.integrations.shopify.fake.execution import Operation, SchemaViolation, load_schema

OPERATIONS = [name for name, text in DEFINITIONS.items() if not text.startswith("fragment")]


@pytest.fixture
def schema():
    return load_schema() or pytest.skip("needs Shopify's schema in TEST_SHOPIFY_SCHEMA")


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_document_is_valid_and_has_an_idempotency_key_wherever_shopify_takes_one(schema, name):
    rules = [*graphql.specified_rules, graphql.NoDeprecatedCustomRule]
    assert graphql.validate(schema, graphql.parse(get_document(name)), rules) == []

    operation = Operation(get_document(name), {"key": "a key"})
    field = schema.mutation_type.fields.get(operation.definition.selection_set.selections[0].name.value)
    assert bool(operation.idempotency_key) == bool(field and "@idempotent" in field.description)


def test_no_document_exceeds_the_maximum_query_cost():
    assert max(Operation(get_document(name), {"size": PAGE_SIZE}).compute_cost() for name in OPERATIONS) <= 1000


def test_each_topic_exists_and_the_required_scopes_allow_it(schema):
    access_scopes = [{"handle": scope} for scope in REQUIRED_SCOPES]
    granted_scopes = get_granted_scopes({"currentAppInstallation": {"accessScopes": access_scopes}})
    for topic in ORDER_TOPICS | PRODUCT_TOPICS:
        description = schema.type_map["WebhookSubscriptionTopic"].values[topic.replace("/", "_").upper()].description
        assert f"`{topic}`" in description
        assert any(scope in description for scope in granted_scopes), topic


@pytest.mark.parametrize(
    ("name", "variables", "root"),
    [
        ("Currency", {}, {"shop": {}}),
        ("Currency", {}, {"shop": {"currencyCode": "DOLLARS"}}),
        ("ChangeAddress", {"id": "1", "address": {"street": "Mill Lane"}}, {}),
    ],
)
def test_the_fake_rejects_a_response_or_variable_that_violates_the_schema(schema, name, variables, root):
    with pytest.raises(SchemaViolation):
        Operation(get_document(name), variables).execute(root)
