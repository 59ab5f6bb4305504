"""Stored users on the Try page, and searches with more results than one page."""

from playwright.sync_api import expect

from tests.support.tastes import items


def test_all_of_a_users_ratings_show_and_an_unknown_id_clears_them(tab, service):
    service.rate("bookworm", "book", items("book"), rating=4)
    page, rows = tab.open(), tab.page.locator("#profile li")
    page.get_by_label("stored user").fill("bookworm")
    tab.press("Load")
    expect(page.get_by_role("radio", name="4 stars", checked=True)).to_have_count(10)
    expect(rows).to_have_count(50)
    tab.press("Show more of all 60")
    expect(rows).to_have_count(60)
    service("DELETE /ratings", user="bookworm", domain="book", item="book0.00")
    tab.look()
    expect(rows).to_have_count(59)
    tab.says("Personal, from book")

    page.get_by_label("stored user").fill("nobody")
    tab.press("Load")
    expect(page.locator("#profile-heading")).to_have_text("Your ratings")
    expect(tab.recommended).to_have_text(service.top("nobody"))
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)
    service("DELETE /users", user="bookworm")

    for title in ("Tale 0.01", "Tale 0.02", "Tale 0.03"):
        tab.rate(title, 5)
    page.get_by_role("button", name="Remove Tale 0.03").dblclick()
    expect(rows.locator(".name")).to_have_text(["Tale 0.02", "Tale 0.01"])


def test_a_search_finds_titles_and_then_all_of_that_category(tab, service):
    titled = {"domain": "music", "item": "music0.00"}
    service("POST /admin/items", {"items": [{**titled, "title": "All That Jazz"}]})
    tab.open()
    tab.choose("source", "music")
    tab.search.fill("Jazz")
    expect(tab.found.first).to_have_text("All That Jazz")
    tab.press("Show more items")
    expect(tab.found).to_have_count(21)
    assert sorted(tab.found.all_inner_texts()) == ["All That Jazz", *items("music", 1)]
    expect(tab.page.get_by_role("button", name="Show more items")).to_have_count(0)
    service("POST /admin/items", {"items": [{**titled, "title": None}]})
