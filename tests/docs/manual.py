"""The manual's pages, and a reader who types their examples into one folder."""

import os
import re
import signal
import subprocess
import sys
import tomllib
from contextlib import suppress
from pathlib import Path

from tests.support.servers import free_port, is_listening, wait_for

ROOT = Path(__file__).parents[2]
PAGES = [
    ROOT / "README.md",
    ROOT / "CONTRIBUTING.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/**/*.md")),
]

_SERVERS = {"cdlcca serve": "8000", "dask scheduler": "8786", "dask worker": None}
_EXTRAS = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
# These are checked only as far as a test can. make's recipes install, test or take an hour; and with no
# Docker engine, tests/operating/test_compose.py runs the compose file's commands as plain processes.
_STAND_INS = f"""
make() {{ command make --directory {ROOT} --dry-run "$@"; }}
docker() {{ [ "$1" = compose ] && docker-compose "$2" --help; }}
pip() {{ [[ "$*" =~ ^install\\ \\.(\\[({"|".join(_EXTRAS)})\\])?$ ]]; }}
"""


def examples(page):
    """Each block's language and code. Of a console transcript, the commands."""
    for language, code in re.findall(r"^```(sh|console|python)\n(.*?)^```", page.read_text(), re.M | re.S):
        yield (
            ("sh", "\n".join(re.findall(r"^\$ (.*)", code, re.M)))
            if language == "console"
            else (language, code)
        )


class Reader:
    """What a server in an example starts keeps running, as in another terminal. So do exported variables."""

    def __init__(self, cdlcca):
        self.folder, self._servers = cdlcca.folder, []
        self.blanks = {port: str(free_port()) for port in filter(None, _SERVERS.values())}
        path = f"{Path(sys.executable).parent}{os.pathsep}{cdlcca.env['PATH']}"
        self.env = cdlcca.env | {"PATH": path, "CURL_HOME": str(self.folder), "no_proxy": "*"}
        del self.env["CDLCCA_HOME"]
        (self.folder / ".curlrc").write_text("fail-with-body\n")
        (self.folder / ".venv/bin").mkdir(parents=True)
        (self.folder / ".venv/bin/activate").touch()

    def follow(self, page):
        """Returns all that the page's examples print."""
        printed, program = [], ""
        for language, code in examples(page):
            for blank, filled in self.blanks.items():
                code = code.replace(blank, filled)
            if language == "python":
                program += code
            else:
                printed += map(self._type, code.replace("\\\n", "").splitlines())
        if program:
            printed.append(self._run(sys.executable, "-W", "error", "-c", program))
        return "".join(printed)

    def leave(self):
        for server in self._servers:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()

    def _type(self, line):
        line = line.partition(" #")[0].strip()
        for start, port in _SERVERS.items():
            if line.startswith(start):
                return self._serve(line.removesuffix("&"), port and self.blanks[port])
        printed = self._run("bash", "-eo", "pipefail", "-c", f"{_STAND_INS}\n{line}\nenv -0 > .variables")
        self.env = dict(
            each.split("=", 1) for each in (self.folder / ".variables").read_text().split("\0")[:-1]
        )
        return printed

    def _serve(self, line, port):
        options = f" --port {port}" if port else ""
        with (self.folder / "servers.log").open("a") as log:
            where = {"cwd": self.folder, "env": self.env, "stdout": log, "stderr": log}
            self._servers.append(
                subprocess.Popen(line + options, shell=True, start_new_session=True, **where)
            )
        wait_for(lambda: not port or is_listening(int(port)), 120)
        return ""

    def _run(self, *command):
        done = subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}{done.stderr}"
        return done.stdout + done.stderr
