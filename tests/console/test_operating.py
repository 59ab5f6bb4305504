"""The pages of domains and of models."""

from playwright.sync_api import expect

from tests.console.tab import on_sqlite_only
from tests.support.proxy import proxied
from tests.support.servers import wait_for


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


def test_retraining_past_a_pin_then_forward_and_back(tab, service, new_tab):
    old, page = service.model("click"), tab.open("Models")
    jobs = len(service("GET /admin/jobs")["jobs"])
    tab.press(f"Pin: {old}")
    expect(page.get_by_role("button", name=f"Unpin: {old}")).to_be_focused()
    page.get_by_label("What to retrain").select_option("click")
    other = new_tab(service)
    other.open("Models")
    other.says("Pinned")
    other.stop_following()
    tab.press("Retrain")
    expect(page.get_by_role("progressbar")).to_be_visible()
    wait_for(lambda: service("GET /admin/jobs")["jobs"][0]["state"] == "running")
    other.press("Retrain")
    other.says("Another is under way already")
    expect(page.get_by_role("button", name="Retrain")).to_be_disabled()
    page.get_by_role("button", name="Retrain").click(force=True)
    expect(page.locator("#job")).to_contain_text("A pinned model still answers for click", timeout=120_000)

    assert len(service("GET /admin/jobs")["jobs"]) == jobs + 1
    other.page.close()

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
        wait_for(lambda model=model: service.model("click") == model)

    tab.stop_following()
    page.wait_for_load_state("networkidle")
    service(f"POST /admin/models/{new}/activate")
    tab.press(f"Pin: {old}")
    expect(page.get_by_role("alert")).to_contain_text(
        f"Pinning was not doneThe active model of click is now {new}"
    )
    expect(page.get_by_role("button", name=f"Pin: {new}")).to_be_visible()

    with proxied(service.port) as address:
        cut_off = new_tab(service, address)
        cut_off.open("Models")
        cut_off.press(f"Roll back: {old}")
    cut_off.press("Serve this model")
    cut_off.says("The roll-back was not done")
    cut_off.says("may be out of date")
    page.route("**/activate", lambda route: route.abort())
    tab.press(f"Pin: {new}")
    tab.says("Pinning may not have been done")
    assert service.model("click") == new


@on_sqlite_only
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


@on_sqlite_only
def test_with_no_domains_every_page_says_how_to_start(tab):
    tab.page.route("**/domains", lambda route: route.fulfill(json={"domains": []}))
    page = tab.open()
    for view in ("Domains", "Models", "Try it"):
        tab.go(view)
        expect(page.get_by_role("heading", level=1)).to_have_text(view)
        tab.says("cdlcca import")
    page.unroute("**/domains")
    expect(tab.recommended).to_have_count(10)  # with no prompting, at the page's next look


def test_an_experiment_is_started_read_and_ended(tab, service):
    page = tab.open("Models")
    tab.press("Start an experiment: music")
    page.get_by_label("in percent").fill("100")
    page.keyboard.press("Enter")
    page.get_by_label("in percent").fill("50")
    page.keyboard.press("Enter")
    tab.says("50% of users get the popular list")
    tab.says("Verdict: too few to tell")
    users = [f"user{number}" for number in range(20)]
    user = next(
        each for each in users if service("GET /recommend", user=each, target="music").get("arm") == "control"
    )
    service.rate(user, "music", [item := service.top(user)[0]])
    tab.press("Count again: music")
    control = service("GET /admin/experiments/music")["arms"]["control"]
    expect(page.get_by_role("row", name="Control").get_by_role("cell")).to_have_text(
        [str(control["users"]), "1"]
    )
    service("DELETE /ratings", user=user, domain="music", item=item)

    tab.go("Try it")
    page.get_by_label("stored user").fill(user)
    tab.press("Load")
    tab.says("This user is in an experiment’s control arm")
    tab.go("Models")
    tab.press("End the experiment: music")
    tab.stop_following()
    service("PUT /admin/experiments/music", {"control": "popular", "share": 0.2})
    tab.press("End it")
    tab.says("Ending the experiment was not done")
    tab.says("20% of users")
    tab.press("End the experiment: music")
    tab.press("End it")
    expect(page.get_by_role("button", name="Start an experiment: music")).to_be_visible()
    assert service("GET /admin/experiments")["experiments"] == []
