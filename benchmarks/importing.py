"""Times `import_orders` on a generated export, from the command's start to its exit, on a new SQLite database."""

import argparse
import csv
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import openpyxl

MANAGE = Path(__file__).parents[1] / "manage.py"
HEADER = "order_number email customer_name currency status placed_at delivered_at sku item_name quantity unit_price"
HEADER += " shipping total payment_reference ship_line1 ship_city ship_postal_code ship_country"


def generate_rows(order_count):
    """The plain layout. Each order has two items, a payment, an address and a customer of its own."""
    yield HEADER.split()
    for index in range(order_count):
        day, price = f"2026-{index % 12 + 1:02}-{index % 20 + 1:02}", 10 + index % 90
        order_cells = [f"A-{index}", f"customer{index}@example.org", f"Customer {index}", "USD", "delivered", day, day]
        payment_cells = [5, price + 30, f"ch_{index:024}", f"{index} Main St", "Austin", "78701", "US"]
        yield [*order_cells, f"LAMP-{index % 500}", "Desk lamp", 1, price, *payment_cells]
        yield [f"A-{index}", *[None] * 6, "BULB-1", "Bulb", 2, 12.5, *[None] * 7]


def write_export(path, order_count):
    if path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(generate_rows(order_count))
        return
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in generate_rows(order_count):
        sheet.append(row)
    workbook.save(path)


def measure_import(file_format, order_count):
    with tempfile.TemporaryDirectory() as home:
        write_export(path := Path(home, f"orders.{file_format}"), order_count)
        started_at, command = time.monotonic(), [sys.executable, MANAGE, "import_orders", path]
        with subprocess.Popen(command, env={"SUPPORT_AGENT_HOME": home}, stdout=subprocess.DEVNULL) as child:
            _, status, usage = os.wait4(child.pid, 0)
        elapsed = time.monotonic() - started_at
        with closing(sqlite3.connect(Path(home, "db.sqlite3"))) as database:
            [(stored_count,)] = database.execute("SELECT count(*) FROM shop_order")
        if status or stored_count != order_count:
            sys.exit(f"The import failed, with {stored_count:,} of {order_count:,} orders stored.")
        peak_megabytes = usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024)
        print(
            f"{file_format}: {order_count:,} orders in {path.stat().st_size / 1024**2:.1f} MB took {elapsed:.1f} s, "
            f"with {usage.ru_utime + usage.ru_stime:.1f} s of CPU and a peak of {peak_megabytes:.0f} MB"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=100_000)
    parser.add_argument("--format", choices=["csv", "xlsx"], help="Default: both.")
    options = parser.parse_args()
    for file_format in [options.format] if options.format else ["csv", "xlsx"]:
        measure_import(file_format, options.orders)
