"""With no Docker engine, the compose file is validated, and its commands and settings run as processes."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
import yaml

from tests.support.command import Command
from tests.support.servers import RedisServer, free_port, wait_for
from tests.support.service import Process, serving
from tests.support.tastes import items

ROOT = Path(__file__).parents[2]


def configuration(password):
    if not shutil.which("docker-compose"):
        pytest.skip("Compose is missing: apt install docker-compose, or brew install docker-compose")
    command = ["docker-compose", "--file", ROOT / "docker-compose.yml", "--profile", "cluster", "config"]
    environment = {"PATH": os.environ["PATH"], "POSTGRES_PASSWORD": password}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    done = configuration("chosen/by@the:user")
    assert done.returncode == 0, done.stderr
    return yaml.safe_load(done.stdout)["services"]


def test_only_the_service_is_published_and_there_is_no_default_password(services):
    (name, port), *others = (
        (name, port) for name, each in services.items() for port in each.get("ports", ())
    )
    assert (name, "127.0.0.1" in str(port), others) == ("service", True, [])
    assert services["scheduler"]["profiles"] == services["dask-worker"]["profiles"] == ["cluster"]
    refused = configuration("")
    assert (refused.returncode != 0, "POSTGRES_PASSWORD" in refused.stderr) == (True, True)


def is_healthy(service, there, here):
    """Runs a service's health check, with the container's path or port `there` replaced by `here`."""
    kind, *words = service["healthcheck"]["test"]
    words = [word.replace(there, str(here)) for word in words]
    command = ["sh", "-c", *words] if kind == "CMD-SHELL" else [sys.executable, *words[1:]]
    return subprocess.run(command, env={"PATH": os.environ["PATH"]}, capture_output=True).returncode == 0


def test_the_commands_and_settings_make_a_working_deployment(services, postgres, tmp_path):
    role = services["postgres"]["environment"]["POSTGRES_USER"]
    with psycopg.connect(postgres.url(), autocommit=True) as connection:  # as the image does
        connection.execute(f"CREATE ROLE {role} LOGIN")
        connection.execute(f"CREATE DATABASE {role} OWNER {role}")

    with RedisServer(tmp_path, *services["redis"]["command"][1:]) as redis:

        def container(name):
            cdlcca = Command(tmp_path)  # one home, as both mount one volume
            for variable, value in services[name]["environment"].items():
                local = value.replace("@postgres:5432", f"@127.0.0.1:{postgres.port}")
                cdlcca.env[variable] = local.replace("//redis:6379", f"//127.0.0.1:{redis.port}")
            return cdlcca

        command, *words = [*services["service"]["command"], "--host", "127.0.0.1"]
        assert (command, services["service"]["volumes"]) == ("serve", services["trainer"]["volumes"])
        *worker, there = services["trainer"]["command"]
        heartbeat = tmp_path / "heartbeat"
        assert not is_healthy(services["trainer"], there, heartbeat)
        with (
            Process(container("trainer"), *worker, heartbeat),
            serving(container("service"), *words, workers=2) as api,
        ):
            keys = dict(line.split("=") for line in api.cdlcca("keys").stdout.split())
            api.headers["Authorization"] = f"Bearer {keys['CDLCCA_ADMIN_KEY']}"
            api("PUT /admin/domains/music", {"scale": [1, 5]})
            for number in range(20):
                api.rate(f"user{number}", "music", items("music")[number : number + 3])
            assert api.retrain()["state"] == "done"
            wait_for(lambda: len(api.top("user0")) == 10 and api.metric("cdlcca_cache_hits_total"))

            health_check = re.search(r"HEALTHCHECK [^[]*(.*)", (ROOT / "Dockerfile").read_text())[1]
            _, *check = json.loads(health_check.replace(":8000", f":{api.port}"))
            assert subprocess.run([sys.executable, *check], env={}).returncode == 0
            assert is_healthy(services["trainer"], there, heartbeat)
        os.utime(heartbeat, (time.time() - 60,) * 2)
        assert not is_healthy(services["trainer"], there, heartbeat)


def test_the_dask_services_are_healthy_only_while_they_run(services, tmp_path):
    def start(name):
        words = services[name]["command"]
        for there, here in [
            ("8787", ports[name]),
            ("8786", port),
            ("scheduler:", "127.0.0.1:"),
            ("/data", tmp_path),
        ]:
            words = [word.replace(there, str(here)) for word in words]
        command = [Path(sys.executable).with_name("dask"), *words, "--host", "127.0.0.1"]
        process = stack.enter_context(
            subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)
        )
        stack.callback(os.killpg, process.pid, signal.SIGKILL)

    port, ports = free_port(), {"scheduler": free_port(), "dask-worker": free_port()}
    with ExitStack() as stack:
        for name in ports:
            assert not is_healthy(services[name], "8787", ports[name])
            start(name)
        for name in ports:
            wait_for(
                lambda name=name: time.sleep(0.5) or is_healthy(services[name], "8787", ports[name]), 120
            )
