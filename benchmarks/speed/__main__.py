"""`python -m benchmarks.speed [MEASURE ...]` drives the real product over HTTP, on PostgreSQL and Redis."""

import argparse
import resource

from rich.console import Console
from rich.table import Table

from benchmarks.speed import comparison, load, scale, user_latency
from benchmarks.speed.environment import PRODUCT_NAME, BenchmarkEnvironment

COMPARED_MEASURES = {
    "wait": comparison.measure_wait,
    "throughput": comparison.measure_throughput,
    "storage": comparison.measure_storage,
}
STANDALONE_MEASURES = {
    "in_a_browser": user_latency.measure_receipt_in_browser,
    "demo_start": user_latency.measure_demo_start,
    "idle_chats": load.measure_idle_chats,
    "many_turns": load.measure_concurrent_turns,
    "at_scale": scale.measure_at_scale,
    "at_scale_on_sqlite": scale.measure_at_scale_on_sqlite,
}
MEASURES = COMPARED_MEASURES | STANDALONE_MEASURES

console = Console(width=140)


def print_results(results):
    columns = list(next(iter(results.values())))
    table = Table("", *columns)
    for label, row in results.items():
        table.add_row(label, *(f"{row[column]:,.{1 if row[column] < 200 else 0}f}" for column in columns))
    console.print(table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help=f"any of {', '.join(MEASURES)}; all by default")
    names = parser.parse_args().measures or list(MEASURES)
    if unknown_names := set(names) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(unknown_names)}")
    _, max_open_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(max_open_files, 16_384), max_open_files))

    if compared_names := [name for name in names if name in COMPARED_MEASURES]:
        with BenchmarkEnvironment() as environment:
            contenders = {PRODUCT_NAME: environment.start_product(), **environment.start_peers()}
            comparison.warm_up(environment, contenders)
            for name in compared_names:
                with console.status(name):
                    print_results(MEASURES[name](environment, contenders))
    for name in (name for name in names if name in STANDALONE_MEASURES):
        with BenchmarkEnvironment() as environment, console.status(name):
            rows = MEASURES[name](environment).items()
            print_results({label: row if isinstance(row, dict) else {PRODUCT_NAME: row} for label, row in rows})


main()
