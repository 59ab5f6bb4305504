"""The shortcuts that reads and writes of over a thousand users take."""

import csv

import numpy as np

from cdlcca_store import Rating, Scale
from cdlcca_store.exporting import export_ratings
from cdlcca_store.ratings import bulk, rows
from tests.support.ratings import load


def test_many_users_go_in_and_come_out_whole(store, tmp_path, monkeypatch):
    monkeypatch.setattr(rows, "USERS_PER_READ", 100)
    monkeypatch.setattr(bulk, "_ENTRIES_PER_RUN", 500)
    numbers = np.random.default_rng(0).integers([1500, 40, 5], size=(3000, 3)).tolist()
    wanted = {(f"u{user}", f"i{item}"): rating + 1 for user, item, rating in numbers}
    store.domains.put("book", Scale(1, 5))
    store.ratings.write([Rating("u700", "book", "posted", 2)])
    cursor = store.ratings.cursor()

    assert load(store, [(*pair, rating) for pair, rating in wanted.items()]).added == len(wanted)
    assert store.ratings.changes(cursor).users == sorted({user for user, _ in wanted})
    assert export_ratings(store, "book", tmp_path / "out.csv") == len(wanted) + 1
    _, *found = csv.reader((tmp_path / "out.csv").read_text().splitlines())
    wanted["u700", "posted"] = 2
    assert [((user, item), int(rating)) for user, item, rating, _ in found] == sorted(wanted.items())


def test_a_snapshot_in_parts_has_everyone_once_and_as_of_one_moment(store):
    wanted = {"book": range(0, 40, 2), "music": range(10, 60, 3)}
    for domain, users in wanted.items():
        store.domains.put(domain, Scale(1, 5))
        store.ratings.write([Rating(f"u{user}", domain, "a", 1 + user % 5) for user in users])
    whole, parts, shares = store.ratings.snapshot(), [], []
    for part, share in store.ratings.snapshot_in_parts(4):
        store.ratings.write([Rating("zed", "book", "a", 3)])
        parts.append(part)
        shares.append(share)

    assert [user for part in parts for user in part.users] == whole.users
    assert 0 == shares[0] < shares[1] < shares[-1] < 1
    for name, ratings in whole.domains.items():
        values = [part.domains[name].values for part in parts]
        assert max(map(len, values)) == 4
        assert np.array_equal(np.concatenate(values), ratings.values)
