from datetime import UTC, datetime

import pytest

from support_agent.importing.parsers import ExportError


@pytest.mark.parametrize(
    "text",
    ["1234.5", "1234,50", "1,234.50", "1.234,50", "1\xa0234,50 €", "€1,234.50", "EUR 1'234.50", "1.23450E+03"],
)
def test_an_amount_is_parsed_in_each_supported_format(build_plain_row, parse_orders, text):
    assert parse_orders([build_plain_row(currency="eur", unit_price=text)])[0]["lines"][0]["unit_cents"] == 123450


@pytest.mark.parametrize(
    "text", ["", "NaN", "12k", "5%", "€12", "1,2,3", "12.3456", "-5", "(5.00)", "1.28E+03", "9" * 14, "9" * 40]
)
def test_an_invalid_amount_is_rejected(build_plain_row, parse_orders, text):
    with pytest.raises(ExportError, match="Row 2, column 'unit_price'"):
        parse_orders([build_plain_row(unit_price=text)])


def test_an_ambiguous_amount_needs_another_amount_or_the_option(build_plain_row, parse_orders, write_rows):
    def parse_unit_cents(source, **options):
        return parse_orders(source, **options)[0]["lines"][0]["unit_cents"]

    row = build_plain_row(unit_price="1.234")
    with pytest.raises(
        ExportError, match=r"Row 2, column 'unit_price': '1.234' could be 1.234 or 1234.*--decimal-mark"
    ):
        parse_orders([row])
    assert parse_unit_cents([row], decimal_mark=",") == 123400
    assert parse_unit_cents([row, build_plain_row(order_number="A-2", unit_price="9,90")]) == 123400
    xlsx_path = write_rows([build_plain_row(currency="KWD", unit_price=1.234)], xlsx=True)
    assert parse_unit_cents(xlsx_path, decimal_mark=",") == 1234


@pytest.mark.parametrize(
    "text",
    [
        "2026-07-23T14:05:00Z",
        "2026-07-23 10:05:00 -0400",
        "2026/7/23 14:05",
        "23.07.2026 14:05",
        "23-07-2026 16:05:00 +02:00",
        "7/23/26 2:05 PM",
        "July 23rd, 2026 at 2:05 pm",
        "Thu, 23 Jul 2026 14:05:00 GMT",
        "46226.58680556",
        "1784815500",
    ],
)
def test_a_date_is_parsed_in_each_supported_format(build_plain_row, parse_orders, text):
    assert parse_orders([build_plain_row(placed_at=text)])[0]["placed_at"] == datetime(2026, 7, 23, 14, 5, tzinfo=UTC)


@pytest.mark.parametrize("text", ["", "soon", "2026-02-30", "31/31/2026", "0001-01-01", "#####", "3 Foo 2026"])
def test_an_invalid_date_is_rejected(build_plain_row, parse_orders, text):
    with pytest.raises(ExportError, match=r"Row 2, column 'placed_at'.* is not a date"):
        parse_orders([build_plain_row(placed_at=text)])


def test_an_ambiguous_date_needs_another_date_or_the_option(build_plain_row, parse_orders):
    row = build_plain_row(placed_at="01/02/2026")
    day_first = build_plain_row(order_number="A-2", placed_at="13/02/2026")
    month_first = build_plain_row(order_number="A-3", placed_at="02/13/2026")
    with pytest.raises(ExportError, match=r"Row 2, column 'placed_at': '01/02/2026'.*--date-order"):
        parse_orders([row])
    with pytest.raises(ExportError, match="has both kinds"):
        parse_orders([row, day_first, month_first])
    with pytest.raises(ExportError, match=r"Row 2.*not a date in the order mdy"):
        parse_orders([day_first], date_order="mdy")
    assert parse_orders([row], date_order="mdy")[0]["placed_at"].month == 1
    assert parse_orders([row, day_first])[0]["placed_at"].month == 2
    assert parse_orders([row, month_first])[0]["placed_at"].month == 1


@pytest.mark.parametrize("text", ["02134", "2134", "2134.0", "'02134", '="02134"'])
def test_a_postal_code_is_restored_after_spreadsheet_formatting(build_plain_row, parse_orders, text):
    [order] = parse_orders([build_plain_row(ship_postal_code=text, ship_country="us")])
    assert order["shipping_address"]["postal_code"] == "02134"


@pytest.mark.parametrize("option", ["date_order", "decimal_mark", "time_zone", "currency", "encoding"])
def test_the_error_for_an_invalid_option_names_it(build_plain_row, parse_orders, option):
    with pytest.raises(ExportError, match="--" + option.replace("_", "-")):
        parse_orders([build_plain_row()], **{option: "nonsense"})
