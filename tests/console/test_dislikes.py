import re

from playwright.sync_api import expect

from cdlcca_trainer.demo.titles import title


def test_one_star_on_three_noir_books_takes_noir_out_of_the_top_ten(demo, new_tab):
    tab, books = new_tab(demo), [title("book", "noir", place) for place in range(3)]
    page = tab.open()
    genres = page.locator("#recommended .chip")
    tab.choose("source", "book")
    tab.choose("target", "music")
    for book in books:
        tab.rate(book, 5)
    expect(genres.filter(has_text="noir").nth(3)).to_be_visible()  # Chance would give one or two.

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
