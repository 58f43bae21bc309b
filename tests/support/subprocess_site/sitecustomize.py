"""Python imports this module at start-up in the product's subprocesses, whose `PYTHONPATH` the tests set."""

import os
import time
from pathlib import Path

import time_machine

from tests.support.strict_templates import LOG_PATH_VARIABLE, install_lookup_check

# The demo passes PYTHONPATH to its children, but not LOG_PATH_VARIABLE.
if log_path := os.environ.get(LOG_PATH_VARIABLE):
    install_lookup_check(Path(log_path))

# An offset instead of a start time, so that all the subprocesses of one test share a clock.
if offset := os.environ.get("TEST_CLOCK_OFFSET_SECONDS"):
    time_machine.travel(time.time() + float(offset)).start()
