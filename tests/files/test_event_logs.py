"""One log of events, read into a table for each domain."""

import numpy as np
import pandas as pd
import pytest

from cdlcca_store import InvalidError
from cdlcca_store.files.events import read_events
from cdlcca_store.files.options import ReadOptions

WEIGHTS = {"view": 1, "purchase": 5, "ping": 0}


def rows(found):
    names = [None, *WEIGHTS]
    return [
        (domain, table.users[user].as_py(), table.items[item].as_py(), names[event])
        for domain, table in found.tables.items()
        for user, item, event in zip(
            table.entries.users, table.entries.items, table.entries.events, strict=True
        )
    ]


@pytest.mark.usefixtures("small_blocks")
def test_each_domain_gets_its_rows_in_order_with_their_repeats(put):
    pick = np.random.default_rng(0).choice
    choices = {"Dept": ["book", "Home & Garden", "Café"], "user": list("abcdef"), "item": list("xyz")}
    log = pd.DataFrame(
        {name: pick(each, 300) for name, each in (choices | {"Kind": [*WEIGHTS, "View"]}).items()}
    )
    kept = log[log.Kind != "ping"].replace({"Home & Garden": "home-garden", "Café": "cafe", "View": "view"})
    for source in (put(log.to_csv(index=False)), log):
        found = read_events([source], WEIGHTS, options=ReadOptions("event=Kind"))
        assert rows(found) == list(kept.sort_values("Dept", kind="stable").itertuples(index=False))
        assert found.dropped == len(log) - len(kept)


def test_with_no_column_of_events_every_row_is_the_first(put):
    assert rows(read_events([put("user,item,domain\na,x,book\n")], WEIGHTS, "shop")) == [
        ("shop", "a", "x", "view")
    ]


def test_an_export_may_have_ratings_between_its_events(put):
    found = read_events(
        [put("user,item,rating,timestamp,event\na,x,4,,\na,x,,,view\n")], WEIGHTS, "shop", "auto"
    )
    assert [row[3] for row in rows(found)] == [None, "view"]
    assert (found.tables["shop"].entries.values[0], str(found.scale)) == (4, "1:5")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("user,item,event,domain\na,x,wish,book", "line 2: The event 'wish' has no weight"),
        ("user,item,event,domain\na,x,,book", "line 2: The event is empty"),
        ("user,item,event,domain\na,x,view,", "line 2: '' cannot name a domain"),
        ("user,item,event\na,x,view", "--domain NAME"),
        ("user,item,Kind,domain\na,x,purchase,book", "event='Kind'"),
        ("user,item,domain\na,x,C++\na,y,C#", "would be the domain c"),
        ("user,item,domain\n" + "".join(f"a,x,d{n}\n" for n in range(300)), "more than 100 domains"),
    ],
    ids=range(7),
)
def test_a_log_that_is_unclear(put, content, cause):
    with pytest.raises(InvalidError, match=cause):
        read_events([put(content)], WEIGHTS)
