"""Many ratings of one domain in memory, before they meet a database."""

from dataclasses import dataclass

import pyarrow as pa

from cdlcca_store.ratings.merge import Entries


@dataclass(frozen=True)
class RatingTable:
    """The entries, in order of arrival, index `users` and `items`: clean ids, sorted and distinct."""

    users: pa.Array
    items: pa.Array
    entries: Entries
