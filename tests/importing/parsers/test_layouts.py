import random
from datetime import UTC, datetime

import pytest

from support_agent.importing.parsers import ExportError, open_export


def list_line_prices(order):
    return [(line["quantity"], line["unit_cents"]) for line in order["lines"]]


def get_adjustments(order):
    return order["discount_cents"], order["tax_cents"], order["shipping_cents"]


def list_payments(order):
    return [tuple(payment.values()) for payment in order["payments"]]


def test_a_shopify_order_is_parsed_in_full(load_sample, parse_orders):
    fulfilled_at = datetime(2026, 7, 14, 13, tzinfo=UTC)
    assert parse_orders(load_sample("shopify"))[0] == {
        "number": "#1001",
        "customer": {"email": "ada@example.com", "name": "Ada Byron"},
        "currency": "USD",
        "status": "delivered",
        "placed_at": datetime(2026, 7, 3, 14, 12, tzinfo=UTC),
        "shipped_at": fulfilled_at,
        "delivered_at": fulfilled_at,
        "delivery_estimated": True,
        "shipping_address": {
            "name": "Ada Byron",
            "line1": "1 Main St",
            "line2": "Apt 2",
            "city": "Boston",
            "region": "MA",
            "postal_code": "02134",
            "country": "US",
        },
        "lines": [
            {"sku": "DESK-1", "name": "Desk, oak", "quantity": 1, "unit_cents": 127900},
            {"sku": "BULB-1", "name": "Bulb", "quantity": 2, "unit_cents": 1250},
        ],
        "discount_cents": 1000,
        "tax_cents": 10352,
        "shipping_cents": 500,
        "note": "Ring twice,\nthen wait",
        "payments": [{"provider": "manual", "reference": "#1001/1", "amount_cents": 140252, "refunded_cents": 1250}],
    }


def test_tax_included_in_prices_is_not_added_again(load_sample, parse_orders):
    order = parse_orders(load_sample("shopify"))[1]
    assert (list_line_prices(order), get_adjustments(order)) == ([(1, 11900)], (0, 0, 490))


def test_a_voided_order_with_no_email_has_no_payment(load_sample, parse_orders):
    order = parse_orders(load_sample("shopify"))[2]
    assert (order["status"], order["payments"], order["customer"]["email"]) == ("cancelled", [], "")


@pytest.mark.parametrize(
    ("overrides", "expected_unit_cents", "expected"),
    [
        ({"Lineitem discount": "10.00"}, 126900, (0, 10352, 500)),
        ({"Lineitem discount": "10.00", "Discount Amount": "0"}, 126900, (0, 10352, 500)),
        ({"Discount Amount": "5.00", "Subtotal": "1304.00", "Total": "1407.52"}, 127900, (0, 10352, 0)),
        ({"Duties": "20.00", "Total": "1422.52"}, 127900, (1000, 10352, 2500)),
    ],
)
def test_shopify_discounts_and_duties_are_allocated_to_lines_discount_and_shipping(
    load_sample, parse_orders, overrides, expected_unit_cents, expected
):
    order = parse_orders(load_sample("shopify", overrides))[0]
    assert (order["lines"][0]["unit_cents"], get_adjustments(order)) == (expected_unit_cents, expected)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"Financial Status": "authorized"}, []),
        ({"Financial Status": "partially_paid", "Outstanding Balance": "402.52"}, [(100000, 1250)]),
        ({"Financial Status": "refunded", "Refunded Amount": ""}, [(140252, 140252)]),
        ({"Refunded Amount": "9999.00"}, [(140252, 140252)]),
    ],
)
def test_payment_amounts_follow_the_financial_status(load_sample, parse_orders, overrides, expected):
    order = parse_orders(load_sample("shopify", overrides))[0]
    assert [payment[2:] for payment in list_payments(order)] == expected


def test_the_breakdown_sums_to_the_total_for_random_amounts(load_sample, parse_orders):
    rng = random.Random(6)
    template = load_sample("shopify")[2] | {"Subtotal": ""}
    amount_columns = ("Total", "Shipping", "Taxes", "Duties", "Discount Amount", "Lineitem price", "Lineitem discount")
    rows = [
        template
        | {"Name": f"#{number}", "Lineitem quantity": rng.randint(1, 7)}
        | {column: rng.choice([0, rng.randint(0, 9999)]) / 100 for column in amount_columns}
        for number in range(1000)
    ]
    for row, order in zip(rows, parse_orders(rows), strict=True):
        subtotal = sum(quantity * cents for quantity, cents in list_line_prices(order))
        discount, tax, shipping = get_adjustments(order)
        assert subtotal - discount + tax + shipping == round(row["Total"] * 100)
        assert min(discount, tax, shipping, subtotal - discount) >= 0


def test_an_order_with_a_missing_row_is_rejected(load_sample, parse_orders):
    with pytest.raises(ExportError, match=r"Row 2, column 'Subtotal'.*items are missing"):
        parse_orders(load_sample("shopify")[:1])


@pytest.mark.parametrize("sample_name", ["shopify", "webtoffee", "advanced", "plain"])
def test_an_export_with_duplicated_rows_is_rejected(load_sample, parse_orders, sample_name):
    with pytest.raises(ExportError, match=r"row 2.*Delete"):
        parse_orders(load_sample(sample_name) * 2)


def test_two_orders_with_the_same_number_are_rejected(build_plain_row, parse_orders):
    with pytest.raises(ExportError, match=r"Row 3, column 'email': 'b@example.com' differs from .* in row 2"):
        parse_orders([build_plain_row(email="a@example.com"), build_plain_row(email="b@example.com")])


def test_webtoffee_items_fees_and_refunds_are_unpacked(load_sample, parse_orders):
    order = parse_orders(load_sample("webtoffee"), time_zone="Europe/Berlin")[0]
    assert order["lines"][0]["name"] == "Desk | oak"
    assert list_line_prices(order) == [(1, 120000), (2, 333), (1, 334)]
    assert get_adjustments(order) == (0, 9680, 700)
    assert list_payments(order) == [("stripe", "ch_3Abc", 131380, 750)]
    assert (order["delivered_at"], order["delivery_estimated"]) == (datetime(2026, 7, 3, 8, 13, tzinfo=UTC), True)


def test_cash_on_delivery_is_unpaid_until_the_order_is_completed(load_sample, parse_orders):
    row = load_sample("webtoffee")[1]
    assert list_payments(parse_orders([row])[0]) == []
    assert list_payments(parse_orders([row | {"status": "wc-completed"}])[0]) == [("manual", "72/1", 1900, 0)]


def test_a_woocommerce_guest_is_identified_by_the_billing_details(load_sample, parse_orders):
    order = parse_orders(load_sample("webtoffee"))[1]
    assert (order["customer"]["email"], order["shipping_address"]["city"]) == ("zoe@example.com", "Dresden")


def test_webtoffee_may_have_a_row_for_each_item(load_sample, parse_orders):
    order = {column: cell for column, cell in load_sample("webtoffee")[0].items() if not column.startswith("line_item")}
    items = [("Desk | oak", "DESK-1", 1, "1200"), ("Bulb", "BULB-1", 3, "9.9999")]
    item_columns = ("item_name", "item_sku", "item_quantity", "item_total")
    rows = [order | dict(zip(item_columns, item, strict=True)) for item in items]
    assert parse_orders(rows) == parse_orders(load_sample("webtoffee"))[:1]


def test_each_iteration_resets_the_skipped_counts(load_sample, write_rows):
    export = open_export(write_rows(load_sample("webtoffee", {"status": "packing"})))
    for _ in range(2):
        assert [exported.fields["number"] for exported in export.iter_orders()] == ["72"]
        assert export.skipped_by_reason == {"its payment failed": 1, "its status 'packing' is not a standard one": 1}


def test_units_that_advanced_order_export_omits_become_a_final_sale_line(load_sample, parse_orders):
    refunded_order, on_hold_order = parse_orders(load_sample("advanced"))
    assert list_line_prices(refunded_order) == [(1, 127900), (1, 1250), (1, 1250)]
    assert get_adjustments(refunded_order) == (0, 0, 500)
    assert refunded_order["lines"][2]["final_sale"]
    assert list_payments(refunded_order) == [("stripe", "pi_3Abc", 130900, 1250)]
    assert list_payments(on_hold_order) == []


def test_the_plain_layout_supports_shipments_final_sale_and_two_payments(load_sample, parse_orders):
    full_order, manual_order, unpaid_order = parse_orders(load_sample("plain"))
    assert list_payments(full_order) == [("stripe", "ch_1", 140252, 1250), ("stripe", "py_2", 140252, 0)]
    assert full_order["shipments"] == [
        {"carrier": "UPS", "tracking_number": "1Z999", "url": "https://track.example.com/1Z999"}
    ]
    assert full_order["delivered_at"] == datetime(2026, 7, 14, tzinfo=UTC)
    assert full_order.keys().isdisjoint({"delivery_estimated", "updated_at"})
    assert [line.get("final_sale") for line in full_order["lines"]] == [None, True]
    assert list_payments(manual_order) == [("manual", "A-2/1", 1900, 0)]
    assert (list_line_prices(unpaid_order), list_payments(unpaid_order)) == ([(3, 300)], [])


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"total": "80"}, r"'total': '80' is not the items .* \$79.00"),
        ({"discount": "80"}, "more than the items cost"),
        ({"discunt": "5"}, "Row 1, column 'discunt'.* close to 'discount'"),
        ({"payment_reference": "ch_1", "payment_2_reference": "ch_2"}, "'payment_amount': the empty cell"),
        ({"tracking_url": "javascript:alert(1)"}, "not a web address"),
        ({"status": "lost"}, "one of: unshipped"),
        ({"quantity": "1.5"}, "not a whole number"),
        ({"email": "ada@example"}, "not an email address"),
        ({"currency": ""}, "--currency"),
        ({"order_number": "5.5E+12"}, "lost digits"),
        ({"order_number": ""}, "should hold the order's number"),
        ({"sku": "#REF!"}, "formula's error"),
    ],
)
def test_an_invalid_value_in_the_plain_layout_is_reported(build_plain_row, parse_orders, overrides, expected_message):
    with pytest.raises(ExportError, match=expected_message):
        parse_orders([build_plain_row(**overrides)])


def test_a_missing_sku_is_derived_from_the_name(build_plain_row, parse_orders):
    names = ["Café lamp", "CAFE\u0301  LAMP", "茶碗", "湯呑"]
    rows = [build_plain_row(sku="", item_name=name) for name in names]
    skus = [line["sku"] for line in parse_orders(rows)[0]["lines"]]
    assert skus[0] == skus[1] == "CAF-LAMP-45BBE2"
    assert skus[2] != skus[3]
