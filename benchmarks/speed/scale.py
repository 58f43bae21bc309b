"""The staff's pages and the long jobs, on a synthetic year of history and on one ten times its size."""

import subprocess
import sys
import threading
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import date, timedelta

import psutil
import requests

from benchmarks.speed.comparison import run_cycles
from benchmarks.speed.load import compute_p95
from tests.support.processes import ROOT

ACTION_COUNTS = (10_000, 100_000)  # each has ten journal entries
REQUESTS_PER_PAGE = 40
TODAY = date.today()  # noqa: DTZ011
HALF_YEAR_AGO, YEAR_AGO = TODAY - timedelta(days=180), TODAY - timedelta(days=364)
PAGES = {
    "Inbox, waiting": "/dashboard/",
    "Inbox, done, by tool": "/dashboard/?tab=done&tool=cancel_order",
    "Inbox, search by name": "/dashboard/?q=customer+4321",
    "Audit log": "/audit/",
    "Audit search, by order": "/audit/?order=Y-4321",
    "Audit search, by customer": "/audit/?customer=year4321@example.org",
    "Audit search, by actor and tool": "/audit/?actor=staff:supervisor-7&tool=cancel_order",
    "Audit search, one week": f"/audit/?from={HALF_YEAR_AGO}&to={HALF_YEAR_AGO + timedelta(days=6)}&kind=decision",
    "Audit search, no match": "/audit/?tool=get_order&outcome=approved",
    "Overview, 30 days": "/dashboard/overview/",
    "Overview, a year": f"/dashboard/overview/?start={YEAR_AGO}&end={TODAY}",
    "Money report, one month": f"/audit/money/?from={HALF_YEAR_AGO}&to={HALF_YEAR_AGO + timedelta(days=30)}",
}


def measure_at_scale(environment, **options):
    results = defaultdict(dict)
    for count in ACTION_COUNTS:
        with ExitStack() as stack:
            product = environment.start_product(exit_stack=stack, **options)
            run_cycles(product, 1)
            generate_history(product.cluster, count)
            product.run_maintenance()
            admin = requests.Session()
            admin.cookies.set("sessionid", product.create_session("admin"))
            measurements = measure_pages(product.cluster.url, admin) | measure_long_jobs(product, admin, count)
            for label, value in measurements.items():
                results[label][f"{count * 10:,} entries"] = value
    return results


def measure_at_scale_on_sqlite(environment):
    return measure_at_scale(environment, embedded=True)


def generate_history(product, count):
    env = product.env | {"DJANGO_SETTINGS_MODULE": "support_agent.settings"}
    subprocess.run([sys.executable, "-m", "benchmarks.speed.history", str(count)], env=env, cwd=ROOT, check=True)


def measure_pages(url, admin):
    def time_request(path):
        started_at = time.perf_counter()
        assert admin.get(url + path, allow_redirects=False).status_code == 200, path
        return (time.perf_counter() - started_at) * 1000

    timings = [{label: time_request(path) for label, path in PAGES.items()} for _ in range(REQUESTS_PER_PAGE + 3)][3:]
    return {f"{label}: p95 (ms)": compute_p95([timing[label] for timing in timings]) for label in PAGES}


def measure_long_jobs(product, admin, count):
    url, web_process = product.cluster.url, product.list_processes(product.web)[-1]

    def download_export(name):
        with admin.get(f"{url}/audit/{name}", stream=True) as download:
            assert sum(chunk.count(b"\n") for chunk in download.iter_content(2**16)) > count * 10

    def run_backtest():
        admin.get(f"{url}/dashboard/policy/")
        form = {"draft": '{"window_days": 45}', "base": 1, "days": 365}
        form["csrfmiddlewaretoken"] = admin.cookies["csrftoken"]
        assert admin.post(f"{url}/dashboard/policy/review/", form).status_code == 200

    results = measure_job("Export as CSV", web_process, lambda: download_export("journal.csv"))
    results |= measure_job("Export as JSON Lines", web_process, lambda: download_export("journal.jsonl"))
    results |= measure_job("Backtest of a year", web_process, run_backtest)
    command = [sys.executable, "manage.py", "verify_log"]
    with psutil.Popen(command, env=product.cluster.env, cwd=ROOT, stdout=subprocess.DEVNULL) as verifier:
        results |= measure_job("verify_log", verifier, verifier.wait)
    assert verifier.returncode == 0
    return results


def measure_job(label, process, job):
    finished, rss_samples = threading.Event(), [0]

    def sample_memory():
        with suppress(psutil.Error):
            while not finished.wait(0.05):
                rss_samples.append(process.memory_info().rss)

    threading.Thread(target=sample_memory, daemon=True).start()
    started_at = time.perf_counter()
    job()
    finished.set()
    return {
        f"{label} (s)": time.perf_counter() - started_at,
        f"{label}: peak of its process (MB)": max(rss_samples) / 2**20,
    }
