import csv
from io import StringIO

import pytest
from django.core.management import call_command

DEFAULT_ROW = {
    "email": "ada@example.org",
    "currency": "USD",
    "status": "delivered",
    "placed_at": "2026-07-03",
    "sku": "lamp",
    "quantity": 1,
    "unit_price": "79.00",
    "payment_amount": "79.00",
}


@pytest.fixture
def write_export(tmp_path):
    """Writes a file in the plain layout, with one order (A-1, A-2, ...) for each dict of overrides."""

    def write_file(*overrides):
        rows = [{"order_number": f"A-{number}"} | DEFAULT_ROW | row for number, row in enumerate(overrides, 1)]
        path = tmp_path / "orders.csv"
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
            writer.writeheader()
            writer.writerows(rows)
        return path

    return write_file


@pytest.fixture
def import_orders(db, write_export):
    def run_command(*overrides, **options):
        stdout = StringIO()
        call_command("import_orders", write_export(*overrides), stdout=stdout, **options)
        return stdout.getvalue()

    return run_command
