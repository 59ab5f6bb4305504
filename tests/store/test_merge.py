from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cdlcca_store.ratings.merge import Entries, difference, in_order, merged, winners
from cdlcca_store.times import UNDATED

small = st.integers(0, 2)
rows = st.tuples(
    small, small, st.sampled_from([np.nan, 1.0, 2.0, 3.0]), st.sampled_from([UNDATED, -5, 0, 10**15])
)


@given(st.lists(rows, min_size=1, max_size=60))
def test_the_array_rule_agrees_with_the_plain_one(arrivals):
    def strength(row):
        return not np.isnan(row[2]), row[3]

    kept = {}
    for row in arrivals:
        if row[:2] not in kept or strength(row) >= strength(kept[row[:2]]):
            kept[row[:2]] = row
    types = np.int32, np.int32, np.float32, np.int64
    best = winners(Entries(*map(np.array, zip(*arrivals, strict=True), types)))
    np.testing.assert_equal(
        list(zip(best.users, best.items, best.values, best.times, strict=True)), sorted(kept.values())
    )


logs = st.lists(st.tuples(small, small, st.sampled_from([UNDATED, -5, 10**15]), small), max_size=30)


def as_entries(log, spread):
    users, items, times, events = np.array(log, np.int64).reshape(-1, 4).T
    codes = (np.int32(each * spread) for each in (users, items))
    return Entries(*codes, np.full(len(log), np.nan, np.float32), times, np.uint8(events))


@given(st.lists(logs, min_size=1, max_size=3), st.sampled_from([1, 10**9]))
def test_events_merge_as_multisets_do(batches, spread):
    kept, events, seen = as_entries([], spread), Counter(), {}
    for log in batches:
        kept = merged(kept, as_entries(log, spread))
        events |= Counter(row for row in log if row[3])
        for row in (row for row in log if not row[3]):
            seen[row[:2]] = max(row, seen.get(row[:2], row))
    found = zip(kept.users // spread, kept.items // spread, kept.times, kept.event_codes(), strict=True)
    assert list(found) == sorted([*events.elements(), *seen.values()])


@given(logs, logs)
def test_a_difference_counts_events_and_names_their_users(old, new):
    old, new = ([row for row in log if row[3]] for log in (old, new))
    tally, users = difference(in_order(as_entries(old, 1)), in_order(as_entries(new, 1)), 3)
    added, removed = Counter(new) - Counter(old), Counter(old) - Counter(new)
    assert (tally.added, tally.changed, tally.removed) == (added.total(), 0, removed.total())
    assert users.tolist() == sorted({row[0] for row in added + removed})
