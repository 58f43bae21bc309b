"""Real servers as child processes, each on a free loopback port."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg
import requests

ROOT = Path(__file__).parents[2]


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A command in its own process group, so that a signal reaches its children too."""

    def __init__(self, command, log, *, env=None, port=None, **options):
        self.command, self.log, self.port = [str(part) for part in command], Path(log), port
        self.options = {"env": env, "cwd": ROOT, "stdin": subprocess.DEVNULL, "start_new_session": True, **options}

    def start(self):
        with self.log.open("ab") as output:
            self.child = subprocess.Popen(self.command, stdout=output, stderr=output, **self.options)
        if self.port:
            wait_until(lambda: self.child.poll() is not None or is_listening(self.port), 90)
            assert self.child.poll() is None, self.log.read_text()
        return self

    def signal(self, signal_number):
        with suppress(ProcessLookupError):
            os.killpg(self.child.pid, signal_number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.child.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()


class Redis(Process):
    def __init__(self, directory):
        port = find_free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", directory]
        super().__init__(command, Path(directory) / "redis.log", port=port)
        self.url = f"redis://127.0.0.1:{port}/0"


class ProductServer(Process):
    """`manage.py serve`, with its data in `home` and only the given environment."""

    def __init__(self, home, *, demo=False, **env):
        port, self.flags = find_free_port(), ["--demo"] if demo else []
        self.env = {"PATH": os.environ["PATH"], "SUPPORT_AGENT_HOME": str(home), **env}
        command = [sys.executable, "manage.py", "serve", "--port", port, *self.flags]
        super().__init__(command, Path(home) / "serve.log", env=self.env, port=port)
        self.url = f"http://127.0.0.1:{port}"

    def run_command(self, *arguments):
        command = [sys.executable, "manage.py", *arguments, *self.flags]
        return subprocess.run(command, env=self.env, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    def create_token(self, role):
        result = self.run_command("add_user", f"{role}-{uuid4().hex[:6]}", "--role", role, "--token")
        assert result.returncode == 0, result.stderr
        return result.stdout.split()[-1]

    def call_api(self, token, path, body=None):
        method, headers = "GET" if body is None else "POST", {"Authorization": f"Bearer {token}"}
        return requests.request(method, f"{self.url}/api/v1{path}", json=body, headers=headers, timeout=30)


@contextmanager
def temporary_database(server_url):
    """Yields the URL of a new, empty PostgreSQL database, and drops it afterwards."""
    name = f"support_agent_{uuid4().hex[:12]}"
    with psycopg.connect(server_url, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server_url)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
