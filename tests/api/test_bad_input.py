import json

import pytest

from support_agent.shop.models import Order
from tests.support.harness import build_line, build_order, build_refund_call


def encode_order(**changes):
    return json.dumps(build_order() | changes).encode()


INVALID_ORDERS = {
    "NUL": (encode_order(note="a\x00b"), 400, "note: must not contain the NUL"),
    "a lone surrogate": (encode_order(note="\ud800"), 400, "hex escape"),
    "not UTF-8": (b'{"note": "\xff"}', 400, "invalid unicode"),
    "deep nesting": (b"[" * 100_000, 400, "recursion limit"),
    "a huge number": (encode_order(tax_cents=10**30), 400, "tax_cents: Input should be less than"),
    "100,000 digits": (b'{"tax_cents": ' + b"9" * 100_000 + b"}", 400, "number out of range"),
    "a fraction of a cent": (encode_order(tax_cents=1.5), 400, "tax_cents"),
    "NaN": (encode_order(tax_cents=float("nan")), 400, "tax_cents"),
    "cents as text": (encode_order(tax_cents="15"), 400, "tax_cents"),
    "false as text": (encode_order(lines=[build_line("mug", 1, final_sale="false")]), 400, "lines.0.final_sale"),
    "an unknown field": (encode_order(color="red"), 400, "color: Extra inputs"),
    "a time with no zone": (
        encode_order(placed_at="2026-12-20T10:00:00"),
        400,
        "placed_at: Input should have timezone",
    ),
    "a date that looks like a Unix timestamp": (
        encode_order(placed_at="20261220"),
        400,
        "placed_at: must be a time such as",
    ),
    "a year out of range": (encode_order(placed_at="9999-12-31T23:59:59-12:00"), 400, "between the years"),
    "null": (b"null", 400, "should be an object"),
    "too many orders": (json.dumps([build_order()] * 1001).encode(), 400, "at most 1000 items"),
    "too large": (encode_order(note="x" * 3_000_000), 413, "larger than 2097152 bytes"),
}


@pytest.mark.parametrize("case_name", INVALID_ORDERS)
def test_invalid_order_is_rejected_with_a_detail(harness, case_name):
    body, expected_status, expected_detail = INVALID_ORDERS[case_name]

    response = harness.shop.post("/orders", body)

    assert response.status_code == expected_status
    assert expected_detail in response.json()["detail"]
    assert not Order.objects.exists()


def test_approval_requires_the_exact_digest(harness):
    order = harness.create_order(build_line("desk", 45000))
    action = harness.start_chat(order).propose_and_confirm(build_refund_call(order, 45000))
    digest = action["digest"]

    for body in (b"", b"null", b'"false"', {"digest": None}, {"digest": False}, {"digest": digest, "approve": "false"}):
        assert harness.sam.post(f"/actions/{action['id']}/approve", body).status_code == 400
    assert harness.sam.post(f"/actions/{action['id']}/approve", {"digest": "false"}).status_code == 409
    assert harness.sam.submit_decision("reject", action, reason=None).status_code == 400
    assert harness.get_state(action) == "awaiting_approval"


@pytest.mark.parametrize("path", ["/", "/nothing", "/orders/", "/orders/a%00b", "/orders/a%0Ab", "/actions/17"])
def test_unknown_path_returns_a_json_404(harness, path):
    response = harness.auditor.get(path)

    assert response.status_code == 404
    assert response.json()["detail"].startswith("There is no such")


def test_unsupported_method_returns_a_json_405(harness):
    response = harness.shop.get("/orders")

    assert (response.status_code, response.json()) == (405, {"detail": 'Method "GET" not allowed.'})
    assert "POST" in response["Allow"]


def test_session_cookie_does_not_authenticate_an_api_request(harness, client):
    order = harness.create_order()
    client.force_login(harness.admin.user)

    assert client.get(f"/api/v1/orders/{order['number']}").status_code == 401
