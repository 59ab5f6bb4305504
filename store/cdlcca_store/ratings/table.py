"""Many ratings of one domain in memory, before they meet a database."""

from dataclasses import dataclass

from cdlcca_store.ratings.merge import Entries


@dataclass(frozen=True)
class RatingTable:
    """The entries, in order of arrival, index `users` and `items`: clean ids, sorted and distinct."""

    users: list[str]
    items: list[str]
    entries: Entries
