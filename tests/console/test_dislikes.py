import re

from playwright.sync_api import expect

from cdlcca_store import Settings, Store
from cdlcca_trainer.demo.shop import fill
from cdlcca_trainer.demo.titles import title
from cdlcca_trainer.request import Request
from cdlcca_trainer.training import train
from tests.console.tab import Tab
from tests.support.service import ADMIN_KEY
from tests.support.threaded import serving_here


def test_one_star_on_three_noir_books_takes_noir_out_of_the_top_ten(browser, tmp_path):
    settings = Settings(home=tmp_path, admin_key=ADMIN_KEY)
    with Store(settings) as store:
        fill(store, dated=True)
        train(store, Request(("music",)))
    books = [title("book", "noir", place) for place in range(3)]
    with serving_here(settings) as api, browser.new_page() as page:
        tab, genres = Tab(page), page.locator("#recommended .chip")
        page.goto(str(api.base_url.join(f"/#key={ADMIN_KEY}")))
        tab.choose("source", "book")
        tab.choose("target", "music")
        for book in books:
            tab.rate(book, 5)
        expect(genres.filter(has_text="noir").nth(4)).to_be_visible()

        # Likes and a dislike of one genre pull against each other, and the reasons name both.
        tab.rate(books[0], 1)
        expect(tab.reasons.filter(has_text=f"less, because you disliked {books[0]}").first).to_contain_text(
            "you liked"
        )

        for book in books[1:]:
            tab.rate(book, 1)
        expect(tab.reasons).to_have_text([re.compile("^(?!.*you liked).+")] * 10)
        expect(page.locator("#recommended li", has=page.locator(".chip"))).to_have_count(10)
        expect(genres.filter(has_text="noir")).to_have_count(0)
    assert not tab.faults
