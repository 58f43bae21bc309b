"""The drill: runs refunds through real processes under fault injection. Exits with 1 if an invariant is violated.

The payment provider is `payments_sim`, and the model is a fake.
"""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from benchmarks.cluster import Cluster
from benchmarks.drill.cases import generate_cases
from benchmarks.drill.clients import CaseAborted, DrillClient
from benchmarks.drill.fault_injection import FaultInjector
from benchmarks.drill.model import FakeModel
from benchmarks.drill.verification import find_violations
from payments_sim import Control, Simulator
from tests.support.shop_endpoint import FakeShopEndpoint

CONCURRENT_CUSTOMERS = 16
LEASE_SECONDS = 5
SETTLE_TIMEOUT_SECONDS = 300
WEBHOOK_SECRET = "whsec_drill"


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.drill", description=__doc__)
    parser.add_argument("--refunds", type=int, default=2000, help="requests that must be paid; default: %(default)s")
    parser.add_argument("--seed", type=int, default=1, help="fixes the cases and the faults, but not their timing")
    options = parser.parse_args()
    if options.refunds < 1:
        parser.error("--refunds must be at least 1")
    with Simulator() as simulator, closing(FakeModel()) as model, closing(FakeShopEndpoint()) as shop:
        cluster = Cluster(
            worker_count=2,
            SUPPORT_AGENT_LEASE_SECONDS=str(LEASE_SECONDS),
            ANTHROPIC_API_KEY="sk-ant-drill",
            ANTHROPIC_BASE_URL=model.url,
            STRIPE_API_KEY="sk_test_drill",
            STRIPE_API_BASE=simulator.url,
            STRIPE_WEBHOOK_SECRET=WEBHOOK_SECRET,
            SHOP_ENDPOINT_URL=shop.url,
            SHOP_ENDPOINT_SECRET=shop.SECRET,
        )
        with cluster:
            has_passed = run_drill(cluster, Control(simulator.url), model, options)
            if not has_passed:
                with tempfile.NamedTemporaryFile("w", prefix="drill-", suffix=".log", delete=False) as log:
                    log.write(cluster.read_logs())
                print(f"The processes' logs are in {log.name}")
    sys.exit(not has_passed)


def run_drill(cluster, provider, model, options):
    started_at = time.monotonic()
    provider.webhooks(f"{cluster.url}/webhooks/stripe", WEBHOOK_SECRET)
    cases, injector = generate_cases(options.refunds, options.seed), FaultInjector(cluster, provider, options.seed)
    aborted_cases = run_cases(cases, DrillClient(cluster, provider), injector)
    violations = wait_for_final_state(cases, cluster, provider)
    violations["stuck"] += aborted_cases
    violations["histories refused"] = model.request_errors
    reconciliation = cluster.run_command("reconcile")
    violations["reconcile's findings"] = (
        (reconciliation.stdout + reconciliation.stderr).splitlines() if reconciliation.returncode else []
    )

    paid_count = sum(refund["status"] == "succeeded" for refund in provider.refunds())
    request_count = sum(provider.requests(charge) for case in cases for charge in case.charges)
    totals = {
        "requests": len(cases),
        "requests that had to be paid": sum(case.expected_state == "succeeded" for case in cases),
        "requests with provider faults": sum(bool(case.faults) and case.is_authorized for case in cases),
        "refund calls at the provider": request_count,
        "refunds paid": paid_count,
        **dict(sorted(injector.counts.items())),
        "seconds": round(time.monotonic() - started_at),
    }
    print(*(f"{count:>6}  {name}" for name, count in totals.items()), "", sep="\n")
    for name, problems in violations.items():
        print(f"{len(problems):>6}  {name}", *(f"          {problem}" for problem in problems[:5]), sep="\n")
    print("\nFAILED" if any(violations.values()) else "\nPassed")
    return not any(violations.values())


def run_cases(cases, client, injector):
    """Returns one message for each case that was aborted."""
    executor = ThreadPoolExecutor(CONCURRENT_CUSTOMERS)
    try:
        futures = [executor.submit(client.run_case, case) for case in cases]
        for completed_count, fault in injector.build_schedule(len(cases)):
            while sum(future.done() for future in futures) < completed_count:
                time.sleep(0.1)
            print(f"{completed_count:>6}/{len(cases)}  {fault.__doc__}", file=sys.stderr, flush=True)
            injector.inject_fault(fault)
        aborted_cases = []
        for case, future in zip(cases, futures, strict=True):
            try:
                future.result()
            except CaseAborted as error:
                aborted_cases.append(f"{case.number}: {error}")
        return aborted_cases
    finally:
        executor.shutdown(wait=False, cancel_futures=True)


def wait_for_final_state(cases, cluster, provider):
    """Advances the provider's clock, with no staff action, so that keys expire and pending or failing refunds end."""
    deadline = time.monotonic() + SETTLE_TIMEOUT_SECONDS
    while True:
        provider.advance(4 * 24 * 3600)
        time.sleep(2)
        violations = find_violations(cases, provider.refunds(), cluster.postgres.url)
        is_unrecoverable = violations["doubled"] or violations["unapproved"]
        if (
            not any(violations.values())
            or (is_unrecoverable and not violations["stuck"])
            or time.monotonic() > deadline
        ):
            return violations


if __name__ == "__main__":
    main()
