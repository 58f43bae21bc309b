"""The measures that the product and the peer both run, in interleaved rounds."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import median

CONCURRENT_CYCLES = 8
REFUND_AMOUNTS = [45000]
# The size of these tables depends on elapsed time, not on the work done.
EXCLUDED_TABLES = ("approvals_counter", "staff_cache")


def run_interleaved(contenders, round_count, measure_contender):
    """Returns the median of the rounds, by label and contender."""
    results = defaultdict(lambda: defaultdict(list))
    for _ in range(round_count):
        for name, contender in contenders.items():
            for label, value in measure_contender(contender).items():
                results[label][name].append(value)
    return {label: {name: median(values) for name, values in row.items()} for label, row in results.items()}


def warm_up(environment, contenders):
    environment.reset_model(latency=0)
    run_interleaved(contenders, 1, lambda contender: run_cycles(contender, 40))


def measure_wait(environment, contenders):
    def measure_contender(contender):
        with contender.open_customers(3, expected_refunds=REFUND_AMOUNTS) as customers:
            environment.reset_model(latency=0.5)
            timings = [customer.time_refund(contender.supervisor) for customer in customers]
            refund_calls = environment.reset_model(latency=0.5) / len(customers)
        with contender.open_customers(1) as [customer]:
            answer_seconds = customer.time_status_question()
        return {
            "Message to receipt, model at 500 ms (ms)": median(timing.to_receipt for timing in timings) * 1000,
            "Message to the end of the turn (ms)": median(timing.to_end_of_turn for timing in timings) * 1000,
            "Model calls for a refund": refund_calls,
            "Where is my order? (ms)": answer_seconds * 1000,
            "Model calls for that question": environment.reset_model(latency=0),
        }

    return run_interleaved(contenders, 3, measure_contender)


def measure_throughput(environment, contenders):
    environment.reset_model(latency=0)
    return run_interleaved(contenders, 5, lambda contender: run_cycles(contender, 200))


def run_cycles(contender, count):
    with (
        contender.open_customers(count, expected_refunds=REFUND_AMOUNTS) as customers,
        ThreadPoolExecutor(CONCURRENT_CYCLES) as executor,
    ):
        started_at, cpu = time.perf_counter(), contender.get_cpu_seconds()
        list(executor.map(lambda customer: customer.time_refund(contender.supervisor), customers))
        seconds, cpu = time.perf_counter() - started_at, contender.get_cpu_seconds() - cpu
    return {"Cycles a second, 8 in flight": count / seconds, "Python CPU for a cycle (ms)": cpu / count * 1000}


def measure_storage(environment, contenders):
    def measure_contender(contender):
        with contender.open_customers(100, expected_refunds=REFUND_AMOUNTS) as customers:
            before = count_stored_bytes(contender)
            for customer in customers:
                customer.time_refund(contender.supervisor)
            row_bytes, disk_bytes = (
                (after - start) / len(customers)
                for start, after in zip(before, count_stored_bytes(contender), strict=True)
            )
        with contender.open_customers(1) as [customer]:
            byte_counts = [count_stored_bytes(contender)[0]]
            for _ in range(5):
                for _ in range(10):
                    customer.time_status_question()
                byte_counts.append(count_stored_bytes(contender)[0])
                customer.connection.close()
        return {
            "Bytes of rows for a cycle": row_bytes,
            "Bytes on disk for a cycle, with indexes": disk_bytes,
            "Bytes of rows for 50 turns": byte_counts[5] - byte_counts[0],
            "Bytes a turn, turns 11 to 20": (byte_counts[2] - byte_counts[1]) / 10,
            "Bytes a turn, turns 41 to 50": (byte_counts[5] - byte_counts[4]) / 10,
        }

    environment.reset_model(latency=0)
    compared = {name: contender for name, contender in contenders.items() if contender.variant != "by_hand"}
    return run_interleaved(compared, 1, measure_contender)


def count_stored_bytes(contender):
    contender.run_maintenance()  # attributes the seals and aggregates to the work that caused them
    with contender.connect_to_database() as database:
        tables = {name for [name] in database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")}
        row_bytes = disk_bytes = 0
        for table in tables - set(EXCLUDED_TABLES):
            database.execute(f"VACUUM FULL {table}")
            row_bytes += database.execute(f"SELECT coalesce(sum(pg_column_size(t.*)), 0) FROM {table} t").fetchone()[0]
            disk_bytes += database.execute("SELECT pg_total_relation_size(%s)", [table]).fetchone()[0]
    return row_bytes, disk_bytes
