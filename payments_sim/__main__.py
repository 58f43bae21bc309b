"""Runs the simulator as a process."""

import argparse
import contextlib
import sqlite3
import threading
from pathlib import Path

from payments_sim.server import Simulator


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m payments_sim", description="Simulate Stripe on loopback.")
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--state", type=Path, help="SQLite file to keep the state in; default: memory")
    options = parser.parse_args()
    try:
        simulator = Simulator(options.state, options.port).start()
    except (OSError, OverflowError, sqlite3.Error) as error:
        parser.exit(1, f"The simulator cannot start: {error}\n")
    with simulator, contextlib.suppress(KeyboardInterrupt):
        print(simulator.url, flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    main()
