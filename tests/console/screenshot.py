"""Remakes docs/images/console.png: start the demo, and pass its link as the one argument."""

import shutil
import sys

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(viewport={"width": 1280, "height": 880}, color_scheme="light")
    page.goto(sys.argv[1])
    for genre, place in (("noir", 0), ("noir", 2), ("cosmic", 0), ("cosmic", 1)):
        page.get_by_role("searchbox").fill(genre)
        rows = page.locator("#found li", has_text=genre)
        rows.nth(9).wait_for()
        rows.nth(place).get_by_role("radio").last.click()
    page.get_by_role("searchbox").clear()
    page.get_by_role("heading", level=1).click()
    page.wait_for_timeout(1500)
    page.screenshot(path="docs/images/console.png", full_page=True)
