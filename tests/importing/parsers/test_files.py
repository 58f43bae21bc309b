import csv
import re
import time
import zipfile
from datetime import datetime

import openpyxl
import pytest

from support_agent.importing.parsers import ExportError, limits, open_export

parametrize_layouts = pytest.mark.parametrize("sample_name", ["shopify", "webtoffee", "advanced", "plain"])


def map_cells(rows, convert):
    return [{column: convert(cell) for column, cell in row.items()} for row in rows]


def format_as_german_excel(cell):
    if re.fullmatch(r"\d+\.\d+", cell):
        return cell.replace(".", ",")
    return re.sub(r"^(\d{4})-(\d\d)-(\d\d)", r"\3.\2.\1", cell)


def convert_to_excel_type(cell):
    if re.fullmatch(r"[\d.]+", cell):
        return float(cell)
    return datetime.fromisoformat(cell) if re.fullmatch(r"\d{4}-\d\d-\d\d[ \d:]*", cell) else cell


@parametrize_layouts
@pytest.mark.parametrize(
    "write_options",
    [
        {"encoding": "utf-8-sig", "quoting": csv.QUOTE_ALL},
        {"delimiter": "\t", "lineterminator": "\n"},
        {"delimiter": "|"},
        {"rows_above": [["Orders; July, 2026"], []], "rows_below": [[], ["Total", "", "99.00"], ["Exported by Ada"]]},
    ],
)
def test_the_csv_dialect_and_non_data_rows_do_not_change_the_orders(
    load_sample, write_rows, parse_orders, sample_name, write_options
):
    path = write_rows(load_sample(sample_name), **write_options)
    assert parse_orders(path) == parse_orders(load_sample(sample_name))


@parametrize_layouts
def test_semicolons_decimal_commas_and_uppercase_headings_give_the_same_orders(
    load_sample, write_rows, parse_orders, sample_name
):
    rows = [
        {f" {column.upper()}": format_as_german_excel(cell) for column, cell in reversed(row.items())}
        for row in load_sample(sample_name)
    ]
    path = write_rows(rows, delimiter=";", rows_above=[["sep=", ""]])
    assert parse_orders(path) == parse_orders(load_sample(sample_name))


@parametrize_layouts
def test_a_workbook_gives_the_same_orders(load_sample, write_rows, parse_orders, sample_name):
    path = write_rows(map_cells(load_sample(sample_name), convert_to_excel_type), xlsx=True)
    assert parse_orders(path) == parse_orders(load_sample(sample_name))


@pytest.mark.parametrize("xlsx", [False, True])
def test_non_adjacent_rows_are_grouped_and_keep_their_spreadsheet_row_numbers(
    load_sample, write_rows, parse_orders, xlsx
):
    first_row, bulbs_row, second_order, third_order = load_sample("shopify")
    rows = [second_order, bulbs_row, {}, third_order, first_row]
    export = open_export(write_rows(rows, rows_above=[[], ["Orders"]], xlsx=xlsx))
    exported_orders = list(export.iter_orders())
    assert (export.layout_name, export.row_count) == ("Shopify", 4)
    assert [(exported.row_number, exported.row_count) for exported in exported_orders] == [(4, 1), (5, 2), (7, 1)]
    expected = parse_orders(load_sample("shopify"))[0]
    assert exported_orders[1].fields == expected | {"lines": expected["lines"][::-1]}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_a_non_utf8_file_requires_the_encoding_option(load_sample, write_rows, parse_orders, encoding):
    path = write_rows(load_sample("plain"), encoding=encoding)
    with pytest.raises(ExportError, match="--encoding"):
        parse_orders(path)
    assert parse_orders(path, encoding=encoding) == parse_orders(load_sample("plain"))


@pytest.mark.parametrize(
    ("last_line", "expected_message"),
    [
        ("A-2,unshipped,2026-07-03,USD,LAMP-1,1,79,50", "Row 3 has 8 cells but the header has 7"),
        ("A-2,unshipped,2026-07-03,USD", "Row 3, the last.*cut short"),
        ('A-2,unshipped,2026-07-03,USD,"LAMP-1,1,79', "Row 3 has a quotation mark"),
        ('"A-2,unshipped,2026-07-03 10:00,USD,LAMP-1,1,79",,,,,,', "Row 3, column"),
        pytest.param("x" * (limits.MAX_CELL_CHARACTERS + 1), "Row 3.*131,072 characters", id="long cell"),
        pytest.param("x," * limits.MAX_ROW_CHARACTERS, "Row 3.*1,000,000 characters", id="long row"),
    ],
)
def test_a_malformed_row_is_rejected(build_plain_row, write_rows, parse_orders, last_line, expected_message):
    path = write_rows([build_plain_row()])
    path.write_text(path.read_text() + last_line)
    with pytest.raises(ExportError, match=expected_message):
        parse_orders(path)


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"", "is empty"),
        (b"a,b\n1,2\n", "None of the first 51 rows"),
        (b"order_number;status;placed_at;quantity\n", "'Plain' but lacks 'unit_price'"),
        (b"order_number,status,placed_at,quantity,unit_price,Status\n", "heads two columns"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0", "old xls"),
    ],
)
def test_a_file_that_is_not_an_export_is_rejected(tmp_path, content, expected_message):
    (tmp_path / "orders.csv").write_bytes(content)
    with pytest.raises(ExportError, match=expected_message):
        open_export(tmp_path / "orders.csv")


def test_the_error_for_a_missing_file_includes_its_path(tmp_path):
    with pytest.raises(ExportError, match=r"orders\.csv cannot be read"):
        open_export(tmp_path / "orders.csv")


def test_a_file_over_the_size_limit_is_rejected(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    with pytest.raises(ExportError, match="limit of 500 MB"):
        open_export(tmp_path / "huge")


def test_a_workbook_over_the_unpacked_size_limit_is_rejected(build_plain_row, write_rows, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_XLSX_BYTES", limits.MEGABYTE)
    path = write_rows([build_plain_row()], xlsx=True)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * limits.MEGABYTE)
    with pytest.raises(ExportError, match="unpacks to more than the limit of 1 MB"):
        open_export(path)


def test_a_sheet_over_the_cell_limit_is_rejected(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = "x"
    workbook.save(tmp_path / "orders.xlsx")
    with pytest.raises(ExportError, match="reaches row 1,048,576 and column 16,384"):
        open_export(tmp_path / "orders.xlsx")


def test_the_orders_sheet_is_found_and_a_second_is_rejected(build_plain_row, tmp_path, parse_orders):
    path = tmp_path / "orders.xlsx"
    workbook = openpyxl.Workbook()
    sheet = workbook.create_sheet("July")
    sheet.append(list(build_plain_row()))
    sheet.append(list(build_plain_row().values()))
    workbook.save(path)
    assert parse_orders(path) == parse_orders([build_plain_row()])
    workbook.copy_worksheet(sheet)
    workbook.save(path)
    with pytest.raises(ExportError, match="both hold orders"):
        parse_orders(path)


def test_an_order_is_accepted_at_the_line_limit_and_rejected_above_it(build_plain_row, parse_orders):
    rows = [build_plain_row(sku=f"SKU-{number}") for number in range(limits.MAX_LINES_PER_ORDER + 1)]
    assert len(parse_orders(rows[1:])[0]["lines"]) == limits.MAX_LINES_PER_ORDER
    with pytest.raises(ExportError, match="limit of 500 rows"):
        parse_orders(rows)


def test_parse_time_is_linear_in_the_order_count(build_plain_row, write_rows, parse_orders):
    def measure_cpu_seconds(order_count):
        path = write_rows([build_plain_row(order_number=number) for number in range(order_count)])
        start = time.process_time()
        assert len(parse_orders(path)) == order_count
        return time.process_time() - start

    assert measure_cpu_seconds(16_000) < 3 * 16 * measure_cpu_seconds(1_000)
