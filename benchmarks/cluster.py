"""The production set-up on one machine: its own PostgreSQL and Redis, and separate web, worker and beat processes."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg

from tests.support.processes import Process, ProductServer, Redis, find_free_port, wait_until


def find_postgres_program(name):
    """Debian keeps the server's programs off the PATH."""
    installed = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), key=lambda path: float(path.parts[-3]))
    if program := shutil.which(name) or (installed and installed[-1]):
        return program
    raise SystemExit(f"PostgreSQL's `{name}` was not found. Install the PostgreSQL server, or put it on the PATH.")


class Postgres(Process):
    """A new server with its data in `directory`. It keeps the default durability: every commit is flushed."""

    def __init__(self, directory):
        port, data_directory = find_free_port(), Path(directory) / "postgres"
        data_directory.mkdir()
        user_options = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            user_options = {"user": "postgres", "group": "postgres", "extra_groups": []}
            Path(directory).chmod(0o711)
            shutil.chown(data_directory, "postgres", "postgres")
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        initdb = [find_postgres_program("initdb"), data_directory, *options]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, cwd=data_directory, **user_options)
        command = [
            find_postgres_program("postgres"),
            "-D",
            data_directory,
            "-h",
            "127.0.0.1",
            "-p",
            port,
            "-k",
            "",
            "-N",
            200,
        ]
        super().__init__(command, Path(directory) / "postgres.log", port=port, cwd=data_directory, **user_options)
        self.url = f"postgresql://postgres@127.0.0.1:{port}/postgres"

    def start(self):
        super().start()
        wait_until(self.accepts_queries, 90)
        return self

    def accepts_queries(self):
        try:
            psycopg.connect(self.url).close()
        except psycopg.OperationalError:
            return False
        return True

    def kill(self):
        """An immediate stop, with no checkpoint: the next start is a crash recovery."""
        self.child.send_signal(signal.SIGQUIT)
        self.child.wait()


class Cluster(ProductServer):
    """`with Cluster(ANTHROPIC_BASE_URL=...) as cluster` has the interface of a `ProductServer`.

    `worker_count` is the number of processes for each queue. Passing `DATABASE_URL` or `REDIS_URL` replaces that
    private server.
    """

    def __init__(self, *, web_process_count=1, worker_count=1, **env):
        self.initial_env, self.web_process_count, self.worker_count = env, web_process_count, worker_count

    def start(self):
        with ExitStack() as stack:
            self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="support-agent-cluster-")))
            env = dict(self.initial_env)
            if "DATABASE_URL" not in env:
                self.postgres = stack.enter_context(Postgres(self.directory))
                env["DATABASE_URL"] = self.postgres.url
            if "REDIS_URL" not in env:
                self.redis = stack.enter_context(Redis(self.directory))
                env["REDIS_URL"] = self.redis.url
            (self.directory / "home").mkdir()
            super().__init__(self.directory / "home", **env)
            migration = self.run_command("migrate", "--skip-checks")
            assert migration.returncode == 0, migration.stderr
            self._create_processes()
            for process in self.processes:
                stack.enter_context(process)
            self._exit_stack = stack.pop_all()
        return self

    def kill(self):
        self._exit_stack.close()

    def _create_processes(self):
        def create_process(name, *command, port=None):
            return Process(
                [sys.executable, "manage.py", *command], self.directory / f"{name}.log", env=self.env, port=port
            )

        self.turn_workers, self.action_workers = (
            [create_process(f"{queue}-{index}", "worker", queue) for index in range(self.worker_count)]
            for queue in ("turns", "actions")
        )
        self.beat = create_process("beat", "beat")
        self.web = create_process(
            "web", "web", "--port", self.port, "--processes", self.web_process_count, port=self.port
        )
        self.processes = [*self.turn_workers, *self.action_workers, self.beat, self.web]

    def read_logs(self):
        return "".join(process.log.read_text() for process in self.processes)
