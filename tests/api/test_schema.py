"""Valid and invalid requests generated from the OpenAPI schema, sent with each role's token."""

from io import StringIO

import schemathesis
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from tests.support.harness import build_line, build_refund_call

CHECKS = [not_a_server_error, status_code_conformance, response_schema_conformance]
FUZZ_SETTINGS = settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))


def test_schema_is_valid_and_generated_without_warnings():
    output = StringIO()
    call_command("spectacular", validate=True, fail_on_warn=True, stdout=output)
    assert "/api/v1/actions/{id}/approve" in output.getvalue()


def test_generated_requests_get_only_documented_responses(harness):
    order = harness.create_order(build_line("desk", 45000))
    chat = harness.start_chat(order)
    action = chat.propose_and_confirm(build_refund_call(order, 45000))
    tokens = [caller.token for caller in (chat, harness.shop, harness.auditor, harness.sam, harness.admin)] + ["none"]
    schema = schemathesis.openapi.from_wsgi("/api/v1/schema?format=json", get_wsgi_application())
    statuses = set()

    def fuzz_operation(operation, mode):
        existing_ids = {"id": chat.id if "conversations" in operation.path else action["id"], "number": order["number"]}

        @FUZZ_SETTINGS
        @given(operation.as_strategy(generation_mode=mode), st.booleans())
        def send_requests(case, use_existing_ids):
            if use_existing_ids:  # a random id would always return 404
                case.path_parameters = {name: existing_ids[name] for name in case.path_parameters}
            for token in tokens:
                response = case.call(headers={"Authorization": f"Bearer {token}"})
                case.validate_response(response, checks=CHECKS)
                statuses.add(response.status_code)

        send_requests()

    for operation in schema.get_all_operations():
        fuzz_operation(operation.ok(), GenerationMode.POSITIVE)
        if operation.ok().body or operation.ok().query:  # an invalid path parameter never reaches the view
            fuzz_operation(operation.ok(), GenerationMode.NEGATIVE)

    assert statuses >= {200, 201, 202, 400, 401, 403, 404, 409}
