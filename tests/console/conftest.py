"""One Chromium and three trained services for all the console's tests, and new tabs for each."""

import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from cdlcca.commands.demo import trained_demo
from cdlcca_store import Store
from cdlcca_store.keys import keys_for_serving
from tests.console.tab import MARKUP, Tab
from tests.support.proxy import proxied
from tests.support.servers import free_port
from tests.support.service import deploy, serving, trained_backup  # noqa: F401
from tests.support.tastes import items
from tests.support.threaded import serving_here

expect.set_options(timeout=20_000)


@contextmanager
def stocked(cdlcca, workers):
    """Books have titles, and music and clicks none. Wine is out of 10 and has no model; tea has nothing."""
    with serving(cdlcca, workers=workers) as api:
        titles = {item: f"Tale {item[4:]}" for item in items("book")} | {
            "book2.00": MARKUP,
            "book2.01": "W" * 300,
        }
        rows = [{"domain": "book", "item": item, "title": title} for item, title in titles.items()]
        rows += [{"domain": "music", "item": item, "categories": ["jazz"]} for item in items("music", 1)]
        api(
            "POST /admin/items",
            {"items": [*rows, {"domain": "book", "item": "book2.00", "categories": [MARKUP]}]},
        )
        api("PUT /admin/domains/wine", {"scale": [1, 10]})
        api("PUT /admin/domains/tea", {"scale": [0.5, 5]})
        api.rate(MARKUP, "wine", ["red", "white"], rating=7)
        yield api


@pytest.fixture(scope="package")
def on_sqlite(deploy, tmp_path_factory):  # noqa: F811
    with stocked(deploy(tmp_path_factory.mktemp("console")), workers=1) as api:
        api.address = f"{api.base_url}/"
        yield api


@pytest.fixture(scope="package")
def on_postgres(deploy, postgres, tmp_path_factory):  # noqa: F811
    """Two workers, which the browser reaches through a proxy with a path prefix."""
    with (
        postgres.empty_database() as url,
        stocked(deploy(tmp_path_factory.mktemp("console"), database_url=url), workers=2) as api,
        proxied(api.port) as api.address,
    ):
        yield api


@pytest.fixture(params=["sqlite", "postgres"])
def service(request):
    return request.getfixturevalue(f"on_{request.param}")


@pytest.fixture(scope="package")
def demo():
    """What `cdlcca demo` serves, with fewer users, behind a path prefix."""
    port = free_port()
    with trained_demo(port, users=600) as (settings, _):
        with Store(settings) as store:
            keyed = keys_for_serving(store.database, settings)
        with serving_here(keyed, port) as api, proxied(port) as api.address:
            yield api


@pytest.fixture(scope="package")
def browser():
    """It ends with these tests, because Playwright keeps an event loop running in the thread."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed.")
    options = {"executable_path": program, "args": ["--disable-gpu"]}  # emulating one is slow
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as chromium:
        yield chromium.new_context()


@pytest.fixture
def new_tab(browser):
    """`new_tab(service)` gives a tab that must log no error, and must call nothing but that service."""
    tabs = []
    with ExitStack() as pages:

        def new_tab(service, address=None):
            key = service.headers["Authorization"].removeprefix("Bearer ")
            tabs.append(Tab(pages.enter_context(browser.new_page()), address or service.address, key))
            return tabs[-1]

        yield new_tab
    for each in tabs:
        assert not each.faults
        assert all(request.url.startswith(each.address) for request in each.requests)


@pytest.fixture
def tab(new_tab, service):
    return new_tab(service)
