"""One trained service and one Chromium for all the console's tests, and a new tab for each."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.tab import MARKUP, Tab
from tests.support.service import deploy, serving, trained_backup  # noqa: F401
from tests.support.tastes import items

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def service(deploy, tmp_path_factory):  # noqa: F811
    """Books have titles, and music and clicks none. Wine is out of 10 and has no model; tea has nothing."""
    with serving(deploy(tmp_path_factory.mktemp("console"))) as api:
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
def browser(service):
    """It ends with these tests, because Playwright keeps an event loop running in the thread."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not installed.")
    options = {"executable_path": program, "args": ["--disable-gpu"]}  # emulating one is slow
    with sync_playwright() as playwright, playwright.chromium.launch(**options) as chromium:
        yield chromium.new_context(base_url=str(service.base_url))


@pytest.fixture
def tab(browser, service):
    with browser.new_page() as page:
        opened = Tab(page)
        yield opened
    assert not opened.faults
    assert all(request.url.startswith(str(service.base_url)) for request in opened.requests)
