"""Removes items for good."""

from collections.abc import Sequence

from cdlcca_store.ids import clean_id
from cdlcca_store.store import Store


def remove_items(store: Store, domain: str, names: Sequence[str]) -> None:
    """Takes items out of every list, everyone's ratings and all exports. It is safe to run again.

    Args:
        store: The store.
        domain: The domain's name.
        names: The items' ids.

    Raises:
        NotFoundError: If the domain has never had one of them. Then none is removed.
    """
    found = store.domains.get(domain)
    # They are marked first, so that no new rating of them gets in behind the purge.
    codes = store.items.mark_removed(found, [clean_id(name, "item id") for name in names])
    store.ratings.purge_items(found, codes)
