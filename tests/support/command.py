"""Runs the installed `cdlcca` as a user would: in a process of its own."""

import csv
import io
import os
import subprocess
import sys
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("cdlcca")


class Command:
    """`Command(folder, redis_url=…)` runs in `folder`, with its home there and the given settings."""

    def __init__(self, folder, **settings):
        self.folder, self.program = Path(folder), [PROGRAM]
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CDLCCA_")}
        for name, value in {"home": self.folder / "home", "refresh_seconds": 0, **settings}.items():
            if value is not None:
                self.env[f"CDLCCA_{name.upper()}"] = str(value)

    def start(self, *words, **options):
        return subprocess.Popen([*self.program, *map(str, words)], env=self.env, cwd=self.folder, **options)

    def attempt(self, *words, **options):
        command = [*self.program, *map(str, words)]
        return subprocess.run(
            command,
            env=self.env,
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            **options,
        )

    def __call__(self, *words, **options):
        """Expects success, and returns the finished process."""
        done = self.attempt(*words, **options)
        assert done.returncode == 0, done.stderr
        return done

    def rows(self, *words):
        """Expects success, and returns the CSV on standard output."""
        return list(csv.DictReader(io.StringIO(self(*words).stdout)))

    def refusal(self, *words):
        """Expects a failure with no traceback, and returns the message."""
        done = self.attempt(*words)
        assert done.returncode != 0, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        return done.stderr
