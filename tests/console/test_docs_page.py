from playwright.sync_api import expect

from tests.support.proxy import proxied


def test_the_page_of_routes_loads_and_calls_the_service_behind_a_path_prefix(browser, service):
    with proxied(service.port) as address, browser.new_page() as page:
        page.goto(f"{address}docs")
        route = page.locator(".opblock", has_text="/healthz")
        route.locator(".opblock-summary-control").click()
        route.get_by_role("button", name="Try it out").click()
        route.get_by_role("button", name="Execute").click()
        expect(route.locator(".request-url pre")).to_have_text(f"{address}healthz")
        expect(route.locator(".live-responses-table")).to_contain_text('"status": "ok"')
