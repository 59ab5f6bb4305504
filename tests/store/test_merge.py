import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cdlcca_store.ratings.merge import Entries, winners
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
