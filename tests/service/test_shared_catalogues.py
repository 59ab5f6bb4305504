"""Workers follow changes to items without reading a catalogue again, and share one copy of a large one."""

import numpy as np
import pytest

from cdlcca_inference import catalogues
from cdlcca_inference.snapshot import SnapshotReader
from cdlcca_models.recommending import Options
from cdlcca_models.recommending.filters import ItemFilter


def describe(store, numbers, **fields):
    store.items.update({"domain": "shop", "item": f"ítem {number}", **fields} for number in numbers)


def contents(reader):
    reader.refresh()
    catalogue = reader.snapshot.catalogues["shop"]
    names = catalogue.names.take(range(catalogue.size))
    assert catalogue.codes([*names, "unheard of"]).tolist() == [*range(catalogue.size), -1]
    rules = [{"where": ["stock>0"]}, {"where": ["brand=b"]}, {"category": ["jazz"]}]
    masks = [ItemFilter(catalogue, catalogue.size).passing(Options(**each)).tolist() for each in rules]
    return names, catalogue.titles.take(range(catalogue.size)), masks, sorted(catalogue.attributes)


def is_mapped(array):
    return isinstance(array, np.memmap) or (array.base is not None and is_mapped(array.base))


@pytest.fixture
def shop(embedded, monkeypatch):
    monkeypatch.setattr(catalogues, "_LEAST_WORTH_SHARING", 10)
    embedded.domains.put("shop", None)
    describe(embedded, range(30), title="Früh", categories=["Jazz"], attributes={"stock": 1, "brand": "A"})
    return embedded


def test_a_change_of_stock_leaves_every_other_column_shared(shop, tmp_path, monkeypatch):
    SnapshotReader(shop, shared=tmp_path)
    read, changed = [], shop.items.changed
    monkeypatch.setattr(
        shop.items,
        "changed",
        lambda *given, **named: [read.extend(part) or part for part in changed(*given, **named)],
    )
    second = SnapshotReader(shop, shared=tmp_path)
    describe(shop, [0], attributes={"stock": 0})
    assert contents(second)[2][0] == [False] + [True] * 29
    assert [item.name for item in read] == ["ítem 0"]
    catalogue = second.snapshot.catalogues["shop"]
    assert catalogue.names.edits == catalogue.titles.edits == {}
    shared = catalogue.names.data, catalogue.titles.data, catalogue.attributes["brand"].keys
    assert all(map(is_mapped, shared))


def test_workers_that_look_at_different_times_agree_with_a_fresh_read(shop, tmp_path):
    random, workers = np.random.default_rng(0), [SnapshotReader(shop, shared=tmp_path) for _ in range(2)]
    changes = [
        {"title": None},
        {"title": "Später ☂"},
        {"categories": []},
        {"categories": ["JAZZ", "folk"]},
        {"hidden": True},
        {"attributes": {"stock": 0, "brand": ["B", "C"]}},
        {"attributes": {"stock": None, "colour": "red"}},
    ]
    for step in range(30):
        describe(
            shop,
            random.integers(0, 30 + step, random.integers(1, 9)),
            **changes[random.integers(len(changes))],
        )
        assert contents(workers[random.integers(2)]) == contents(SnapshotReader(shop))
    describe(shop, range(70), title="All new", attributes={"colour": None})
    assert contents(workers[0]) == contents(workers[1]) == contents(SnapshotReader(shop))
    assert all(is_mapped(worker.snapshot.catalogues["shop"].titles.data) for worker in workers)


def test_a_worker_that_cannot_write_keeps_its_own_copy(shop, tmp_path):
    assert contents(SnapshotReader(shop, shared=tmp_path / "missing")) == contents(SnapshotReader(shop))


def test_a_reader_that_needs_no_attributes_reads_all_else(shop):
    whole, bare = (SnapshotReader(shop, attributes=each).snapshot.catalogues for each in (True, False))
    for name, catalogue in whole.items():
        codes = range(catalogue.size)
        assert (bool(catalogue.attributes), bare[name].attributes) == (True, {})
        assert bare[name].titles.take(codes) == catalogue.titles.take(codes)
        assert bare[name].hidden.tolist() == catalogue.hidden.tolist()
        assert bare[name].categories.items.tolist() == catalogue.categories.items.tolist()
