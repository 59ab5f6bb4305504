"""The console on the demo, whose ratings are dated and whose items have attributes."""

import re

from playwright.sync_api import expect


def titles(answer):
    return [entry["title"] for entry in answer["items"]]


def test_the_key_form_names_a_command_that_prints_the_demos_key(demo, new_tab, cdlcca):
    tab = new_tab(demo, f"{demo.base_url}/")
    page = tab.open()
    tab.press("Forget key")
    _, *words = page.locator("code").first.inner_text().split()
    page.get_by_label("Key").fill(cdlcca(*words).stdout)
    tab.press("Open")
    tab.says("Synthetic data")

    tab.go("Models")
    (model,) = (each for each in demo("GET /admin/models")["models"] if each["target"] == "music")
    expect(tab.model_row(model["model"])).to_contain_text(
        re.compile("the latest ratings.*over the trending list")
    )
    as_of = page.evaluate(
        "time => new Date(time).toLocaleDateString('en-GB', {dateStyle: 'medium'})", model["as_of"]
    )
    expect(page.get_by_label("music", exact=True)).to_contain_text(f"trends include ratings up to {as_of}")


def test_rules_and_variety_shape_the_list_and_new_items_are_marked(demo, new_tab):
    tab = new_tab(demo)
    page, asked = tab.open(), {"target": "music", "user": "user-1", "source": ["book"]}
    page.get_by_label("stored user").fill("user-1")
    tab.press("Load")
    page.get_by_text("Rules and variety").click()
    lists = [titles(demo("POST /recommend", asked))]
    for name, value in {
        "where": ["stock>3", "region=EU"],
        "max_per": ["brand:2"],
        "diversity": 0.8,
        "novelty": 0.5,
    }.items():
        page.get_by_label(name).fill("\n".join(value) if isinstance(value, list) else str(value))
        asked[name] = value
        lists.append(titles(demo("POST /recommend", asked)))
        assert lists[-1] != lists[-2], name
        expect(tab.recommended).to_have_text(lists[-1])
    expect(page.locator("#recommended li").first).to_contain_text(
        re.compile("brand: .*region: EU.*stock: [456]")
    )
    page.get_by_label("where").fill("colour=red")
    expect(page.get_by_role("alert")).to_contain_text("colour")

    described = {"domain": "music", "attributes": {"shelf": "front"}}
    demo("POST /admin/items", {"items": [{**described, "item": item} for item in ("music-1", "music-202")]})
    page.get_by_label("where").fill("shelf=front")
    expect(tab.recommended).to_have_count(len(demo.top("user-1", where="shelf=front")))
    (new,) = demo("GET /items", domain="music", search="music-202", k=1)["items"]
    marked = page.locator("#recommended li", has=page.get_by_text("New", exact=True))
    expect(marked.locator(".name")).to_have_text([new["title"]])


def test_a_mixed_list_and_a_basket(demo, new_tab):
    tab = new_tab(demo)
    page = tab.open()
    book, film = (demo("GET /items", domain=domain, k=1)["items"][0] for domain in ("book", "film"))
    tab.rate(book["title"], 5)
    tab.choose("target", "all, mixed")
    ratings = [{"domain": "book", "item": book["item"], "rating": 5}]
    mixed = demo("POST /recommend", {"target": ["book", "film", "music"], "ratings": ratings})
    expect(tab.recommended).to_have_text(titles(mixed))
    expect(page.locator("#recommended .domain")).to_have_text([entry["domain"] for entry in mixed["items"]])
    expect(tab.reasons).to_have_text([re.compile(r"\w")] * 10)

    tab.choose("kind", "basket")
    tab.says("It is empty")
    basket = []
    for domain, entry in (("book", book), ("film", film)):
        tab.choose("source", domain)
        tab.press(f"Pick {entry['title']}")
        basket.append({"domain": domain, "item": entry["item"]})
        expect(tab.recommended).to_have_text(
            titles(demo("POST /similar", {"items": basket, "target": "music"}))
        )
    tab.says("Goes with the basket")
