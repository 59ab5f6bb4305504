"""Many ratings of one domain in memory, before they meet a database."""

from dataclasses import dataclass

import pyarrow as pa

from cdlcca_store.ratings.merge import Entries


@dataclass(frozen=True)
class RatingTable:
    """One domain's `entries` in order of arrival. They index the sorted, distinct `users` and `items`."""

    users: pa.Array
    items: pa.Array
    entries: Entries
