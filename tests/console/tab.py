"""A browser tab with the console in it."""

import pytest
from playwright.sync_api import expect

from tests.support.service import ADMIN_KEY

MARKUP = "<img src=x onerror=alert(1)>"

on_sqlite_only = pytest.mark.parametrize("service", ["sqlite"], indirect=True)
"""For a test of what the browser does alone, which no deployment changes."""


class Tab:
    def __init__(self, page, address, key=ADMIN_KEY):
        self.address, self.key = address, key
        self.page, self.requests, self.faults = page, [], []
        self.found, self.recommended = page.locator("#found .name"), page.locator("#recommended .name")
        self.reasons, self.search = page.locator(".reason"), page.get_by_role("searchbox")
        page.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on("console", self._note)

    def open(self, view=None, key=None):
        self.page.goto(f"{self.address}#key={key or self.key}")
        if view:
            self.go(view)
        return self.page

    def go(self, view):
        self.page.get_by_role("navigation").get_by_role("link", name=view).click()

    def press(self, name):
        self.page.get_by_role("button", name=name).click()

    def choose(self, role, domain):
        self.page.locator(f"#{role}").select_option(domain)

    def rate(self, title, stars):
        self.search.fill(title)
        self.page.get_by_role("radiogroup", name=title).get_by_role("radio").nth(stars - 1).click()

    def says(self, text):
        expect(self.page.get_by_role("main")).to_contain_text(text, use_inner_text=True)

    def look(self):
        """Has the page look for changes now, as it does when its tab comes back into sight."""
        self.page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")

    def stop_following(self):
        """Keeps the page as it is until `look`, as if its next look were not due yet."""
        self.page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true}); 0")

    def model_row(self, model):
        return self.page.get_by_role("row", name=model)

    def hold(self, pattern):
        """Keeps such requests waiting. `take()` gives the next one, to be let through when a test likes."""
        held = []
        self.page.route(pattern, lambda route: held.append(route))

        def take():
            for _ in range(1000):
                if held:
                    return held.pop(0)
                self.page.wait_for_timeout(20)
            raise AssertionError(f"Nothing asked for {pattern}.")

        return take

    def _note(self, message):
        """Breaches of the content security policy arrive here. An answer's bad status is no fault."""
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)
