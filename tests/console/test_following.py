"""Open pages follow a domain through its life, and show what is served at each step."""

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import expect

from cdlcca_store import Scale
from cdlcca_store.files.options import ReadOptions
from cdlcca_store.importing import import_columns, import_ratings
from cdlcca_trainer.request import TrainingRequest
from cdlcca_trainer.training import train
from tests.support.servers import wait_for
from tests.support.service import open_store
from tests.support.tastes import TASTES, USERS, items

FILM = TrainingRequest(targets=("film",), without=("click", "music"))


def ratings_of(domain, tastes, each):
    random = np.random.default_rng([each, len(domain)])
    picks = [random.choice(items(domain, taste), each, replace=False).tolist() for taste in tastes]
    users = [f"user{number}" for number in range(len(tastes)) for _ in range(each)]
    return {"user": users, "item": np.ravel(picks).tolist(), "rating": [5.0] * len(users)}


@pytest.fixture
def store(service):
    with open_store(service.cdlcca) as opened:
        yield opened
        for name in {"film", "noise"} & opened.domains.all().keys():
            opened.domains.delete(name)


def test_open_pages_follow_imports_trainings_and_damage(service, store, new_tab):
    trying, domains, models = tabs = [new_tab(service) for _ in range(3)]
    for tab, view in zip(tabs, ("Try it", "Domains", "Models"), strict=True):
        expect(tab.open(view).get_by_role("heading", level=1)).to_have_text(view)
    tastes = np.arange(USERS) % TASTES
    import_columns(store, "film", ratings_of("film", tastes, 9), Scale(1, 5))
    shuffled = np.random.default_rng(0).permutation(tastes)
    import_columns(store, "noise", ratings_of("noise", shuffled, 9), Scale(1, 5))
    trying.look()
    trying.choose("target", "film")
    trying.says("There is no model of film yet")

    (first,) = train(store, FILM)
    for tab in tabs:
        tab.look()
    expect(trying.recommended).to_have_text(service.top("nobody", "film"))
    expect(models.model_row(first.model).locator(".sources")).to_have_text("book")
    expect(models.model_row(first.model)).to_contain_text("Left out, with no signal: noise")
    column = [each["name"] for each in service("GET /domains")["domains"]].index("film")
    gain, noise = (
        domains.page.get_by_role("row", name=f"from {source}").get_by_role("cell").nth(column)
        for source in ("book", "noise")
    )
    expect(noise).to_contain_text("Left outNo signal")
    expect(gain).to_contain_text("over the popular list")
    expect(gain).not_to_contain_text("older than the data", ignore_case=True)

    # Hiding an item changes the list, though no domain or model has changed.
    best, *rest = service.top("nobody", "film", k=11)
    service("POST /admin/items", {"items": [{"domain": "film", "item": best, "hidden": True}]})
    trying.look()
    expect(trying.recommended).to_have_text(rest)
    trying.page.close()

    fewer = pa.table(ratings_of("film", tastes, 4))
    import_ratings(store, "film", [fewer], Scale(1, 5), ReadOptions(columns="user,item,rating"), replace=True)
    domains.look()
    expect(gain).to_contain_text(f"Older than the data: the ratings of {USERS} users in film have changed")

    (second,) = train(store, FILM)
    models.look()
    row = models.model_row(second.model)
    expect(row.locator(".badge")).to_have_text("Held back")
    expect(row).to_contain_text("under half of the active model's")
    models.press(f"Activate anyway: {second.model}")
    expect(models.page.get_by_role("dialog")).to_contain_text("under half")
    models.press("Serve this model")
    expect(row.locator(".badge.good")).to_have_text("Active")
    domains.look()
    expect(gain).not_to_contain_text("Older than the data")

    largest = max(store.registry.folder(second.model).iterdir(), key=lambda path: path.stat().st_size)
    with largest.open("r+b") as file:
        file.seek(-8, 2)
        file.write(b"spoilt!!")
    for tab in (models, domains):
        tab.look()
        tab.says(f"{first.model} answers in its place")
    expect(row.locator(".badge.bad")).to_have_text("Active, not answering")
    expect(models.model_row(first.model).locator(".badge.good")).to_have_text("Answering")
    wait_for(lambda: service.model("film") == first.model)  # Each worker notices at its own next look.
