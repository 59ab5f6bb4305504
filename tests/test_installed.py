"""The wheel, outside the checkout, as a newcomer meets it."""

import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx
from hatchling.builders.wheel import WheelBuilder

from tests.support.servers import free_port

PACKAGES = "cdlcca, cdlcca_inference, cdlcca_models, cdlcca_service, cdlcca_store, cdlcca_trainer"
CONSOLE = Path(__file__).parents[1] / "service/cdlcca_service/console"


def console_files():
    return {str(path.relative_to(CONSOLE)): path.read_bytes() for path in CONSOLE.rglob("*.*")}


def test_the_demo_runs_from_the_wheel_and_its_printed_calls_work(cdlcca, tmp_path):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := tmp_path / "site")
    real_data = {"CDLCCA_DATABASE_URL": f"sqlite:///{tmp_path}/real.db"}
    cdlcca.env |= real_data | {"PYTHONPATH": str(site), "no_proxy": "*"}

    with cdlcca.start("demo", "--port", free_port(), stdout=subprocess.PIPE, text=True) as demo:
        try:
            lines = []
            while (line := demo.stdout.readline()) and "#key=" not in line:
                lines.append(line)
            address, key = line.strip().split("#key=")
            calls = [line for line in "".join(lines).replace("\\\n", "").splitlines() if "curl" in line]
            answers = [
                json.loads(subprocess.check_output(call, shell=True, env=cdlcca.env)) for call in calls
            ]
            with httpx.Client(base_url=address, trust_env=False) as browser:
                served = {name: browser.get(f"console/{name}").content for name in console_files()}
                page = browser.get("").content
                browser.headers["Authorization"] = f"Bearer {key}"
                noir = browser.get("items?domain=music&category=noir&k=1000").json()["items"]
                assert browser.get("admin/models").is_success
        finally:
            demo.send_signal(signal.SIGINT)

    assert [(answer["basis"], len(answer["items"])) for answer in answers] == [("personal", 3)] * 2
    assert {item["title"] for item in answers[1]["items"]} < {item["title"] for item in noir}
    assert all("synthetic" in item["categories"] for item in noir)
    assert (served, page) == (console_files(), console_files()["index.html"])
    assert not (tmp_path / "real.db").exists()
    assert not (tmp_path / "home").exists()
    where = f"import {PACKAGES}; print(*(each.__file__ for each in [{PACKAGES}]))"
    paths = subprocess.check_output([sys.executable, "-c", where], env=cdlcca.env, text=True).split()
    assert all(Path(path).is_relative_to(site) for path in paths)
