from collections import Counter

import numpy as np
import pytest

from cdlcca.main import app
from cdlcca_store import InvalidError, Rating, Scale, Settings, Store
from cdlcca_store.exporting import export_ratings
from cdlcca_store.importing import import_ratings
from cdlcca_store.importing_events import import_events
from cdlcca_store.ratings.merge import Tally

pytestmark = pytest.mark.usefixtures("small_steps")

WEIGHTS = {"view": 1, "purchase": 5}


def log_of(size, seed=0):
    random = np.random.default_rng(seed)
    choices = [
        ["ann", "bob", "eve", "joe"],
        ["tea", "cups"],
        ["a", "b"],
        list(WEIGHTS),
        [1_700_000_000, 1_700_000_001],
    ]
    return list(zip(*(random.choice(each, size).tolist() for each in choices), strict=True))


def load(store, log, events=WEIGHTS, **flags):
    columns = dict(zip(["user", "domain", "item", "event", "timestamp"], zip(*log, strict=True), strict=True))
    return sum((each.tally for each in import_events(store, [columns], events, **flags).domains), Tally())


def stored(store):
    ratings = (each for user in store.ratings.users_starting("", 99) for each in store.ratings.of_user(user))
    return Counter((*each[:3], each.event, each.timestamp.timestamp()) for each in ratings)


def test_logs_that_overlap_are_stored_once_with_their_repeats(store):
    first, second = log_of(100), log_of(100, seed=1)
    assert load(store, first) == Tally(added=100)
    cursor = store.ratings.cursor()
    assert load(store, first, {}) == Tally(ignored=100)
    assert store.ratings.cursor() == cursor
    added = (Counter(second) - Counter(first)).total()
    for dry_run in (True, False):
        assert load(store, second, {"purchase": 9}, dry_run=dry_run) == Tally(added, 0, 100 - added)
    assert stored(store) == Counter(first) | Counter(second)
    assert store.domains.get("tea").events == {"view": 1, "purchase": 9}
    assert load(store, second, replace=True) == Tally(0, 0, 100, (Counter(first) - Counter(second)).total())
    assert stored(store) == Counter(second)


@pytest.mark.parametrize("account", ["aaa", "zzz"])
@pytest.mark.parametrize("replace", [False, True])
def test_a_merged_visitors_rows_go_to_the_account(embedded, account, replace):
    log = [*log_of(300), (account, "tea", "own", "view", 1_700_000_000)]
    load(embedded, log[100:])
    embedded.ratings.merge_users("bob", account)
    tally = load(embedded, log, replace=replace)
    assert stored(embedded) == Counter((account if user == "bob" else user, *rest) for user, *rest in log)
    assert tally.added + tally.ignored == len(log)


def test_a_replacement_that_is_killed_is_finished_in_every_domain(embedded):
    def die(stage, _):
        if stage == "Storing":
            raise KeyboardInterrupt

    load(embedded, log_of(100))
    with pytest.raises(KeyboardInterrupt):
        load(embedded, log_of(50, seed=1), {"purchase": 5, "cart": 3}, replace=True, on_progress=die)
    embedded.upkeep.recover()
    assert stored(embedded) == Counter(log_of(50, seed=1))


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_export_comes_back_whole_and_only_as_events(embedded, tmp_path, name):
    load(embedded, log_of(30))
    embedded.domains.put("tea", Scale(1, 5))
    embedded.ratings.write([Rating("ann", "tea", "a", 4.5), Rating("ann", "tea", "seen")])
    export_ratings(embedded, "tea", out := tmp_path / name)
    with Store(Settings(home=tmp_path / "other")) as other:
        with pytest.raises(InvalidError, match="import-events --domain tea"):
            import_ratings(other, "tea", [out])
        stages = []
        import_events(other, [out], WEIGHTS, "tea", on_progress=lambda *stage: stages.append(stage))
        assert stages.count((f"Reading {out}", 1)) == 1
        assert other.ratings.of_user("ann") == embedded.ratings.of_user("ann", "tea")


@pytest.mark.parametrize("order", ["user item rating event timestamp", "event rating item user"])
def test_ratings_among_events_are_kept_in_any_order_of_the_columns(embedded, order):
    log = {"user": ["ann"] * 2, "item": ["a", "b"], "rating": [4, None], "event": [None, "view"]}
    log["timestamp"] = [1.5e9] * 2
    import_events(embedded, [{name: log[name] for name in order.split()}], WEIGHTS, "tea")
    kept = [(each.event, each.rating) for each in embedded.ratings.of_user("ann")]
    assert kept == [(None, 4), ("view", None)]


def test_a_log_that_only_has_an_exports_columns_keeps_no_ratings(embedded):
    log = {"user": ["ann"], "item": ["a"], "rating": [40], "timestamp": [1.5e9], "event": ["view"]}
    import_events(embedded, [log], WEIGHTS, "tea")
    assert [(each.event, each.rating) for each in embedded.ratings.of_user("ann")] == [("view", None)]
    assert embedded.domains.get("tea").scale is None


def test_rows_are_never_given_an_event_by_guess(embedded):
    orders = [{"user": ["ann"], "item": ["a"]}]
    with pytest.raises(InvalidError, match="--events view=1"):
        import_events(embedded, orders, {}, "tea")
    load(embedded, log_of(30))
    with pytest.raises(InvalidError, match="no column of events"):
        import_events(embedded, orders, {}, "tea")
    import_events(embedded, orders, {"order": 5}, "tea")
    assert embedded.ratings.of_user("ann", "tea")[0].event == "order"


@pytest.fixture
def run(embedded, tmp_path, monkeypatch, capsys):
    """Runs the command in this process on a file with that text, and returns what it says."""
    monkeypatch.setenv("CDLCCA_HOME", str(embedded.settings.home))

    def run(text, *words):
        (tmp_path / "file.csv").write_text(text)
        app([*words, str(tmp_path / "file.csv")], standalone_mode=False)
        return capsys.readouterr().err

    return run


def test_the_command_says_what_it_stored(run):
    log = "user,item,Dept,Kind\nann,a,tea,view\nann,a,tea,view\nann,b,tea,scroll\n"
    said = run(log, "import-events", "--columns", "domain=Dept,event=Kind", "--events", "view=1, scroll=0")
    assert "tea (a new domain): events view=1,scroll=0; 1 user and 1 item read.\nEvents: 2 added" in said
    assert "Dropped 1 row" in said
    for events in ("view", "view=x", "=1", "view=1,view=2", "view=inf"):
        with pytest.raises(InvalidError, match=r"weight|twice"):
            run(log, "import-events", "--domain", "tea", "--events", events)


def test_the_command_says_when_it_takes_values_for_counts(run, embedded):
    plays = "user,item,rating\nann,a,1\nann,b,2\nann,c,700\n"
    assert "taken for counts" in run(plays, "import", "music", "--scale", "1:700", "--dry-run")
    assert "taken for counts" in run(plays, "import", "music", "--scale", "1:700")
    assert "counts" not in run(plays, "import", "music", "--no-counts")
    assert not embedded.domains.get("music").counts
