"""The product alone, with many chats open and many turns in flight."""

import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles

from benchmarks.speed.comparison import REFUND_AMOUNTS, run_cycles

IDLE_CHAT_COUNT = 2000
TURN_COUNT = 200
MODEL_SECONDS = 2


def compute_p95(values):
    return quantiles(values, n=20)[-1]


def compute_overhead_percent(turn_seconds):
    return (turn_seconds / MODEL_SECONDS - 1) * 100


def measure_idle_chats(environment):
    product = environment.start_product()

    def sample_resources(label):
        statistics_sql = "SELECT xact_commit, numbackends FROM pg_stat_database WHERE datname = current_database()"
        time.sleep(12)  # PostgreSQL reports an idle connection's counts up to ten seconds late
        with product.connect_to_database() as database:
            before = database.execute(statistics_sql).fetchone()[0]
            time.sleep(30)
            after, connections = database.execute(statistics_sql).fetchone()
        web = product.list_processes(product.cluster.web)
        return {
            f"{label}: web server's memory (MB)": sum(process.memory_info().rss for process in web) / 2**20,
            f"{label}: web server's threads": sum(process.num_threads() for process in web),
            f"{label}: database connections of all parts": connections - 1,
            f"{label}: transactions a second (the sweeps)": (after - before) / 30,
        }

    run_cycles(product, 40)
    results = sample_resources("No chat open")
    with product.open_customers(IDLE_CHAT_COUNT) as customers:
        results |= sample_resources(f"{IDLE_CHAT_COUNT:,} open")
        customers[0].time_status_question()  # verifies that the event streams are still connected
    return results


def measure_concurrent_turns(environment):
    product = environment.start_product()
    run_cycles(product, 40)

    def ask_repeatedly(index, customer):
        time.sleep(index * MODEL_SECONDS / TURN_COUNT)
        return [customer.time_status_question() for _ in range(6)][1:]

    def time_approvals(waiting_customers):
        seconds = []
        for customer in waiting_customers:
            time.sleep(0.25)
            customer.connection.close()
            started_at = time.perf_counter()
            customer.submit_decision("approve", product.supervisor)
            customer.wait_for_receipt()
            seconds.append(time.perf_counter() - started_at)
        return seconds

    with (
        product.open_customers(50, expected_refunds=REFUND_AMOUNTS) as waiting_customers,
        product.open_customers(TURN_COUNT) as customers,
    ):
        for customer in waiting_customers:
            customer.request_refund()
        idle_latencies = time_approvals(waiting_customers[:25])
        environment.reset_model(latency=MODEL_SECONDS)
        with ThreadPoolExecutor(TURN_COUNT) as executor:
            turn_results = executor.map(ask_repeatedly, range(TURN_COUNT), customers)
            time.sleep(MODEL_SECONDS)
            loaded_latencies = time_approvals(waiting_customers[25:])
            steady_durations = [seconds for turns in turn_results for seconds in turns]
            burst_durations = list(executor.map(lambda customer: customer.time_status_question(), customers))
    return {
        f"{TURN_COUNT} turns kept in flight: median added (%)": compute_overhead_percent(median(steady_durations)),
        f"{TURN_COUNT} turns kept in flight: p95 added (%)": compute_overhead_percent(compute_p95(steady_durations)),
        f"{TURN_COUNT} turns begun in the same instant: median added (%)": compute_overhead_percent(
            median(burst_durations)
        ),
        "Approval to receipt, quiet: median (ms)": median(idle_latencies) * 1000,
        f"Approval to receipt, {TURN_COUNT} turns in flight: median (ms)": median(loaded_latencies) * 1000,
    }
