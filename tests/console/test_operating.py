"""The pages of domains and of models."""

from playwright.sync_api import expect


def test_the_heat_map_has_each_pairs_measured_gain(tab, service):
    page = tab.open("Domains")
    (music,) = (m for m in service("GET /admin/models")["models"] if m["active"] and m["target"] == "music")
    pair, names = (
        music["metrics"]["pairs"]["book"],
        [each["name"] for each in service("GET /domains")["domains"]],
    )
    cells = page.get_by_role("row", name="from book").get_by_role("cell")
    expect(cells.nth(names.index("music")).locator("strong")).to_have_text(f"{pair['gain']['mean']:+.0%}")
    expect(cells.nth(names.index("music"))).to_contain_text("300 shared users")
    expect(cells.nth(names.index("wine"))).to_contain_text("No model yet")
    expect(page.get_by_text("Synthetic data")).to_be_hidden()


def test_retraining_past_a_pin_then_forward_and_back(tab, service):
    old, page = service.model("click"), tab.open("Models")
    tab.press(f"Pin: {old}")
    expect(page.get_by_role("button", name=f"Unpin: {old}")).to_be_focused()
    page.get_by_label("What to retrain").select_option("click")
    tab.press("Retrain")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator("#job")).to_contain_text("A pinned model still answers for click", timeout=120_000)

    (new,) = service("GET /admin/jobs")["jobs"][0]["models"]
    tab.press(f"Activate: {new}")
    expect(page.get_by_role("dialog")).to_contain_text("This ends the pin")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    assert service.model("click") == old
    for verb, model in (("Activate", new), ("Roll back", old)):
        tab.press(f"{verb}: {model}")
        tab.press("Serve this model")
        expect(page.get_by_role("button", name=f"Pin: {model}")).to_be_visible()
        assert service.model("click") == model


def test_a_job_shows_its_wait_its_progress_and_its_failure(tab):
    moment = "2027-01-02T11:00:00Z"
    job = {"job": "j1", "state": "queued", "progress": 0, "error": None, "models": [], "updated": moment}
    tab.page.route("**/admin/jobs", lambda route: route.fulfill(json={"jobs": [job]}))
    tab.page.route("**/admin/jobs/j1", lambda route: route.fulfill(json=job))
    page = tab.open("Models")
    tab.says("Waiting for a trainer")
    page.evaluate("{ const now = Date.now; Date.now = () => now() + 6000; }")
    tab.says("start cdlcca worker")
    job |= {"state": "running", "progress": 0.4}
    expect(page.get_by_role("progressbar")).to_have_js_property("value", 0.4)
    job |= {"state": "failed", "error": "The trainer ran out of memory."}
    tab.says("The trainer ran out of memory.")
    expect(page.get_by_role("progressbar")).to_be_hidden()


def test_with_no_domains_every_page_says_how_to_start(tab):
    tab.page.route("**/domains", lambda route: route.fulfill(json={"domains": []}))
    page = tab.open()
    for view in ("Domains", "Models", "Try it"):
        tab.go(view)
        expect(page.get_by_role("heading", level=1)).to_have_text(view)
        tab.says("cdlcca import")
