import httpx
from playwright.sync_api import expect

from tests.console.tab import on_sqlite_only
from tests.support.service import ADMIN_KEY, API_KEY


def test_the_files_need_no_key_and_carry_a_strict_policy(service):
    with httpx.Client(base_url=service.address, trust_env=False) as stranger:
        for path in ("/", "/console/try/view.js"):
            reply = stranger.get(path)
            policy = reply.headers["Content-Security-Policy"]
            assert {"default-src 'none'", "frame-ancestors 'none'"} < set(policy.split("; "))
            assert "unsafe" not in policy
            assert stranger.get(path, headers={"If-None-Match": reply.headers["ETag"]}).status_code == 304


def test_a_links_key_leaves_the_address_and_stays_in_its_tab(tab, service):
    page = tab.open()
    expect(tab.found).to_have_count(10)
    assert (
        ADMIN_KEY
        not in page.url
        + page.evaluate("JSON.stringify(localStorage) + document.cookie")
        + service.process.log()
    )
    assert not any(ADMIN_KEY in request.url.partition("#")[0] for request in tab.requests)
    page.reload()
    expect(tab.found).to_have_count(10)
    with page.context.new_page() as other:
        other.goto(tab.address)
        expect(other.get_by_label("Key")).to_be_visible()
    tab.press("Forget key")
    page.reload()
    expect(page.get_by_label("Key")).to_be_focused()


@on_sqlite_only
def test_a_wrong_key_is_asked_for_again(tab):
    page = tab.open(key="wrong-ключ")
    tab.says("does not know that key")
    expect(page.get_by_label("Key")).to_be_focused()
    page.keyboard.insert_text(f"CDLCCA_ADMIN_KEY={ADMIN_KEY} ")
    page.keyboard.press("Enter")
    expect(tab.recommended).to_have_count(10)


def test_the_api_key_can_try_and_is_told_what_needs_the_other(tab):
    page = tab.open(key=API_KEY)
    tab.says("Listing users needs the admin key")
    page.get_by_label("stored user").fill("user1")
    tab.press("Load")
    tab.says("Personal, from book")
    tab.go("Domains")
    tab.says("gains and shared users needs the admin key")
    expect(page.get_by_role("row", name="wine")).to_contain_text("1 to 10")
    tab.go("Models")
    tab.says("This page needs the admin key")
