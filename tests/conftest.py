import os

import pytest
from hypothesis import settings as hypothesis_settings

pytest.register_assert_rewrite("tests.support")

from cdlcca_store import Settings, Store  # noqa: E402
from tests.support.command import Command  # noqa: E402
from tests.support.servers import PostgresServer, RedisServer  # noqa: E402

hypothesis_settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("repeatable")


def pytest_configure():
    """A developer's own settings must never point a test at real data."""
    for name in [name for name in os.environ if name.startswith("CDLCCA_")]:
        del os.environ[name]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"With CI set, no test may be left out. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def settings(request, tmp_path):
    """Settings for an empty database of each kind."""
    if request.param == "sqlite":
        yield Settings(home=tmp_path / "home")
    else:
        with request.getfixturevalue("postgres").empty_database() as url:
            yield Settings(home=tmp_path / "home", database_url=url)


@pytest.fixture
def store(settings):
    with Store(settings) as opened:
        yield opened


@pytest.fixture
def embedded(tmp_path):
    """A store on SQLite alone, in the same home as the `cdlcca` fixture."""
    with Store(Settings(home=tmp_path / "home")) as opened:
        yield opened


@pytest.fixture
def cdlcca(tmp_path):
    return Command(tmp_path)
