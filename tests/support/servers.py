"""Real PostgreSQL and Redis servers for the tests, on loopback and in temporary folders."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=30):
    """Returns the condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"Gave up after waiting {seconds} s.")
        time.sleep(0.02)
    return result


class RedisServer:
    def __init__(self, folder, *options):
        if not shutil.which("redis-server"):
            pytest.skip("Redis is missing: apt install redis-server, or brew install redis")
        self.folder, self.options, self.port = folder, options, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--dir", self.folder, "--save", ""]
        self.process = subprocess.Popen(["redis-server", *self.options, *options], stdout=subprocess.DEVNULL)
        wait_for(lambda: is_listening(self.port))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()


class PostgresServer:
    def __init__(self, durable=False):
        initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=shutil.which("initdb"))
        if not initdb:
            pytest.skip("PostgreSQL is missing: apt install postgresql, or brew install postgresql")
        self.programs, self.port, self.durable = Path(initdb).parent, free_port(), durable
        self.owner = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync={self.durable}"
        self._run("pg_ctl", "start", "--wait", "--log", "server.log", "--options", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode", "immediate")

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    @contextmanager
    def empty_database(self):
        name = f"test_{secrets.token_hex(6)}"
        self._execute(f"CREATE DATABASE {name}")
        yield self.url(name)
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def __enter__(self):
        self.folder = tempfile.mkdtemp(prefix="cdlcca-postgres-")
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self._run(
            "initdb",
            "--username",
            "postgres",
            "--auth",
            "trust",
            "--encoding",
            "UTF8",
            "--no-locale",
            "--no-sync",
        )
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def _execute(self, sql):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(sql)

    def _run(self, program, *words):
        command = [self.programs / program, "--pgdata", "data", *words]
        subprocess.run(command, user=self.owner, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
