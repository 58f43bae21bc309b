import csv
from itertools import count
from pathlib import Path

import openpyxl
import pytest

from support_agent.importing.parsers import ReadOptions, open_export

SAMPLES_DIRECTORY = Path(__file__).parent / "samples"


@pytest.fixture
def load_sample():
    """Loads a sample's rows as dicts, with `overrides` applied to the first row."""

    def load_rows(name, overrides=None):
        with (SAMPLES_DIRECTORY / f"{name}.csv").open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        rows[0] |= overrides or {}
        return rows

    return load_rows


@pytest.fixture
def write_rows(tmp_path):
    """Writes rows to a file with no extension, like an upload's temporary file."""
    file_numbers = count()

    def write_file(rows, *, rows_above=(), rows_below=(), xlsx=False, encoding="utf-8", **dialect):
        path = tmp_path / f"export{next(file_numbers)}"
        header = list(dict.fromkeys(column for row in rows for column in row))
        table = [*rows_above, header, *([row.get(column, "") for column in header] for row in rows), *rows_below]
        if xlsx:
            workbook = openpyxl.Workbook()
            for cells in table:
                workbook.active.append([None if cell == "" else cell for cell in cells])
            workbook.save(path)
        else:
            with path.open("w", encoding=encoding, newline="") as file:
                csv.writer(file, **dialect).writerows(table)
        return path

    return write_file


@pytest.fixture
def parse_orders(write_rows):
    def parse_source(source, **options):
        path = source if isinstance(source, Path) else write_rows(source)
        return [exported.fields for exported in open_export(path, ReadOptions(**options)).iter_orders()]

    return parse_source


@pytest.fixture
def build_plain_row():
    def build_row(**overrides):
        return {
            "order_number": "A-1",
            "status": "unshipped",
            "placed_at": "2026-07-03",
            "currency": "USD",
            "sku": "LAMP-1",
            "quantity": "1",
            "unit_price": "79",
        } | overrides

    return build_row
