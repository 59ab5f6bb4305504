import re

from playwright.sync_api import expect

from tests.console.tab import MARKUP, on_sqlite_only


def top(service, target="music", **ratings):
    """What the API gives for ratings such as `book={"book1.00": 5}`."""
    given = [
        {"domain": domain, "item": item, "rating": rating}
        for domain, rated in ratings.items()
        for item, rating in rated.items()
    ]
    answer = service("POST /recommend", {"target": target, "ratings": given})
    return answer["items"]


def ids(entries):
    return [entry["item"] for entry in entries]


def test_rating_changes_the_list_with_reasons_and_stores_nothing(tab, service):
    before, page = service("GET /domains"), tab.open()
    expect(tab.recommended).to_have_text(ids(top(service)))
    tab.rate("Tale 1.03", 5)
    tab.rate("Tale 1.04", 4)
    expected = top(service, book={"book1.03": 5, "book1.04": 4})
    expect(tab.recommended).to_have_text(ids(expected))
    expect(tab.reasons.first).to_have_text(re.compile(r"you liked Tale 1\.0[34]"))
    expect(page.locator("#recommended li").first).to_contain_text(
        f"jazzPredicted: {expected[0]['rating']:.1f}"
    )
    tab.go("Domains")
    tab.go("Try it")
    tab.press("Remove Tale 1.04")
    expect(tab.recommended).to_have_text(ids(top(service, book={"book1.03": 5})))
    tab.rate("Tale 1.03", 3)
    expect(tab.reasons.first).to_contain_text("you rated Tale 1.03")
    tab.rate("Tale 1.03", 2)
    expect(tab.reasons.first).to_have_text("Unlike Tale 1.03, which you disliked")
    assert service("GET /domains") == before
    written = {request.url.rpartition("/")[2] for request in tab.requests if request.method != "GET"}
    assert written == {"recommend", "explain"}


def test_a_stored_user_gets_the_apis_list(tab, service):
    page = tab.open()
    page.get_by_label("stored user").fill("user299")
    tab.press("user299")
    expect(tab.recommended).to_have_text(service.top("user299", source="book"))
    expect(tab.reasons.first).to_contain_text("they liked")
    page.get_by_label("Also use").check()
    expect(tab.recommended).to_have_text(service.top("user299"))
    page.get_by_label("stored user").fill("nobody")
    tab.press("Load")
    tab.says("No ratings are stored for “nobody”")


@on_sqlite_only
def test_markup_stays_text(tab):
    page = tab.open()
    tab.rate(MARKUP, 5)
    expect(tab.reasons.first).to_contain_text(f"liked {MARKUP}")
    expect(page.locator("#found .chip")).to_have_text(MARKUP)
    tab.choose("source", "wine")
    tab.press(MARKUP)
    tab.says(f"Ratings by {MARKUP}")
    expect(page.locator("main img")).to_have_count(0)


def test_domains_with_no_titles_no_scale_another_scale_or_no_model(tab, service):
    page = tab.open()
    tab.choose("source", "click")
    tab.search.fill("CLICK2.07")
    expect(tab.found).to_have_text(["click2.07"])
    tab.press("Pick click2.07")
    expect(tab.reasons.first).to_contain_text("you picked click2.07")
    tab.press("Swap")
    tab.search.fill("jazz")
    expect(tab.found).to_have_text([re.compile("music1")] * 10)
    expect(tab.recommended).to_have_text([re.compile("click")] * 10)
    expect(page.locator("#recommended .rating")).to_have_count(0)

    tab.choose("source", "wine")
    expect(page.get_by_label("Rate red").locator("option")).to_have_text(
        ["Rate…", *map(str, range(10, 0, -1))]
    )
    page.get_by_label("Rate red").select_option("9")
    tab.says(re.compile(r"9\s+/ 10"))
    tab.says("These ratings do not move this list")
    tab.choose("target", "wine")
    tab.says("There is no model of wine yet")
    tab.choose("source", "tea")
    tab.says("There are no items to show")


@on_sqlite_only
def test_a_slow_answer_never_leaves_a_stale_list(tab, service):
    page = tab.open()
    expect(tab.recommended).to_have_count(10)
    tab.stop_following()
    take = tab.hold("**/recommend")
    tab.rate("Tale 0.01", 5)
    early = take()
    expect(tab.recommended).to_have_count(0)
    tab.choose("target", "click")
    take().continue_()
    expected = ids(top(service, "click", book={"book0.01": 5}))
    expect(tab.recommended).to_have_text(expected)
    early.fulfill(response=early.fetch())

    take = tab.hold("**/items?domain=book&*search=Tale*")
    tab.search.fill("Tale 0.02")
    early = take()
    expect(tab.found).to_have_count(0)
    tab.search.fill("Tale 1.02")
    take().continue_()
    expect(tab.found).to_have_text(["Tale 1.02"])
    early.fulfill(response=early.fetch())
    page.wait_for_timeout(200)
    assert (tab.found.all_inner_texts(), tab.recommended.all_inner_texts()) == (["Tale 1.02"], expected)


def test_an_outage_replaces_the_list_and_can_be_retried(tab):
    page = tab.open()
    expect(tab.recommended).to_have_count(10)
    tab.stop_following()
    page.route("**/recommend", lambda route: route.abort(), times=1)
    tab.rate("Tale 0.01", 5)
    tab.says("The service is not answering")
    expect(tab.recommended).to_have_count(0)
    tab.press("Try again")
    tab.says("Personal, from book")


@on_sqlite_only
def test_the_keyboard_is_enough(tab, service):
    page = tab.open()
    expect(tab.found).to_have_count(10)
    for _ in ("kind", "source", "target", "swap", "search"):
        page.keyboard.press("Tab")
    page.keyboard.type("tale 0.05")
    expect(tab.found).to_have_text(["Tale 0.05"])
    for key in ("Tab", "Space", "ArrowRight", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_role("radio", name="4 stars")).to_be_focused()
    expect(tab.recommended).to_have_text(ids(top(service, book={"book0.05": 4})))
    for key in ("Tab", "Enter"):  # Clear
        page.keyboard.press(key)
    expect(tab.recommended).to_have_text(ids(top(service)))


@on_sqlite_only
def test_every_page_fits_a_phone_and_follows_the_colour_scheme(tab):
    page = tab.open()
    page.set_viewport_size({"width": 320, "height": 640})
    tab.rate("W" * 200, 5)
    expect(page.get_by_role("button", name="Top in music")).to_be_in_viewport()
    for view, ready in (("Try it", "you liked"), ("Domains", "shared users"), ("Models", "RMSE")):
        tab.go(view)
        expect(page.get_by_role("main")).to_contain_text(ready)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, view

    def brightness(scheme):
        page.emulate_media(color_scheme=scheme)
        return int(re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))[0])

    assert brightness("dark") < 50 < 200 < brightness("light")
