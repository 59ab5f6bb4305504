"""Commands that are cut short, and writes that arrive while they run."""

import pytest

from cdlcca_store import Rating, Scale, Store
from cdlcca_store.backup import back_up
from cdlcca_store.exporting import export_ratings
from cdlcca_store.recovery import is_half_done
from tests.support.ratings import load, stored

pytestmark = pytest.mark.usefixtures("small_steps")

OLD = [(f"u{n}", "a", 5) for n in range(8)]
NEW = [(f"u{n}", "b", 9) for n in range(3, 11)]


class KilledError(Exception):
    pass


def dying_at(store, number):
    """Another handle on the store, whose write of that number never begins."""
    other, count = Store(store.settings), iter(range(1000))

    def dying(write):
        def attempt(*locks):
            if next(count) >= number:
                raise KilledError
            return write(*locks)

        return attempt

    other.database.write = dying(other.database.write)
    other.database.write_in_turn = other.database.write
    return other


def as_dict(rows):
    return {row[:2]: row[2] for row in rows}


def test_a_replacing_import_is_undone_or_finished_wherever_it_is_killed(store):
    outcomes = []
    for number in range(100):
        load(store, OLD, Scale(1, 5), replace=True)
        with dying_at(store, number) as other:
            try:
                load(other, NEW, Scale(1, 10), replace=True)
                break
            except KilledError:
                book = store.ratings.snapshot().domains["book"]
        outcomes.append(book.domain.scale.high)
        assert stored(store) == as_dict(NEW if outcomes[-1] == 10 else OLD)
        assert book.values.tolist() == list(stored(store).values())
        assert not is_half_done(store.database)
    assert outcomes == sorted(outcomes)
    assert min(outcomes.count(5), outcomes.count(10)) > 3


@pytest.mark.parametrize(
    "then",
    [
        lambda store, folder: export_ratings(store, "book", folder / "out.csv"),
        lambda store, folder: back_up(store, folder / "backup", lambda *_: None),
        lambda store, folder: load(store, [("ann", "x")], domain="music"),
        lambda store, folder: store.upkeep.run_if_due(),
    ],
)
def test_whatever_comes_next_finishes_it_and_keeps_later_writes(embedded, tmp_path, then):
    def die(stage, _):
        if stage == "Storing":
            raise KilledError

    load(embedded, OLD)
    with pytest.raises(KilledError):
        load(embedded, NEW, Scale(1, 10), replace=True, on_progress=die)
    assert ("u7", "a") in stored(embedded)
    embedded.ratings.write([Rating("u7", "book", "live", 7)])
    embedded.ratings.delete_user("u10")
    then(embedded, tmp_path)
    assert stored(embedded) == as_dict(NEW[:-1]) | {("u7", "live"): 7}


@pytest.mark.parametrize("stage", ["Reading", "Preparing", "Storing"])
def test_a_replacing_import_keeps_all_that_arrives_meanwhile(embedded, clock, stage):
    load(embedded, OLD)
    last_year, ahead = clock.moment(-365 * 86_400), clock.moment(3600)
    embedded.ratings.write(
        [Rating("u7", "book", "resent", 1, last_year), Rating("u7", "book", "before", 1, ahead)]
    )
    meanwhile = {"now": None, "late": last_year, "ahead": ahead, "resent": last_year}

    def rate(name, _):
        if name.startswith(stage) and ("u7", "now") not in stored(embedded):
            embedded.ratings.write([Rating("u7", "book", item, 1, when) for item, when in meanwhile.items()])

    load(embedded, NEW, Scale(1, 10), replace=True, on_progress=rate)
    assert stored(embedded) == as_dict(NEW) | {("u7", item): 1 for item in meanwhile}
    assert embedded.domains.get("book").rescaled > 0


def test_a_killed_deletion_of_a_domain_shows_nobody_and_is_finished(store):
    load(store, OLD)
    with dying_at(store, 1) as other, pytest.raises(KilledError):
        other.domains.delete("book")
    assert store.ratings.tokens_of(["u1"])["u1"]
    assert store.ratings.users_starting("u", 5) == []
    store.upkeep.recover()
    assert (
        store.database.fetch("SELECT 1 FROM ratings UNION SELECT 1 FROM items UNION SELECT 1 FROM domains")
        == []
    )
