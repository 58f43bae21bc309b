"""Runs a command beside a PostgreSQL and a Redis of its own: `python -m tests.support.with_services make test`."""

import os
import subprocess
import sys
import tempfile

from benchmarks.cluster import Postgres
from tests.support.processes import Redis

with tempfile.TemporaryDirectory() as directory, Postgres(directory) as postgres, Redis(directory) as redis:
    urls = {"TEST_DATABASE_URL": postgres.url, "TEST_REDIS_URL": redis.url}
    sys.exit(subprocess.call(sys.argv[1:], env=os.environ | urls))
