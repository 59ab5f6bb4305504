"""A real Dask cluster on loopback: a scheduler and one-thread workers, each a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

from distributed import Client

from tests.support.servers import free_port, is_listening, wait_for

_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Cluster:
    def __init__(self, folder):
        self.folder, self.port, self.workers = folder, free_port(), []
        self.address = f"tcp://127.0.0.1:{self.port}"

    def add_workers(self, count, **environment):
        words = ["worker", self.address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
        self.workers += [self._start(*words, **environment) for _ in range(count)]
        with Client(self.address) as client:
            client.wait_for_workers(len(self.workers), 120)

    def kill_worker(self):
        _kill(self.workers.pop(0))

    def __enter__(self):
        self.scheduler = self._start("scheduler", "--port", str(self.port))
        wait_for(lambda: is_listening(self.port))
        return self

    def __exit__(self, *_):
        for process in [*self.workers, self.scheduler]:
            _kill(process)

    def _start(self, *words, **environment):
        command = [Path(sys.executable).with_name("dask"), *words, *_LOCAL]
        ours = {"DASK_TEMPORARY_DIRECTORY": str(self.folder), "PYTHONPATH": str(Path(__file__).parents[2])}
        with (self.folder / "dask.log").open("a") as log:
            return subprocess.Popen(command, env=os.environ | ours | environment, stdout=log, stderr=log)


def process_of(part):
    return os.getpid()


def _kill(process):
    process.kill()
    process.wait()
