"""What the store can tell a reader about the ids that it already holds."""

from cdlcca_store.domain import Domain
from cdlcca_store.files.mistakes import KnownIds
from cdlcca_store.files.numeric_ids import WITH_POINT
from cdlcca_store.store import Store


def known_ids(store: Store, *domains: Domain | None) -> KnownIds:
    """Returns look-ups of the `store`'s users, and of the items of those `domains` that exist."""
    existing = [domain for domain in domains if domain]

    def has_pointed(role: str) -> bool:
        items = (f"name FROM items WHERE domain_id = {domain.id:d} AND name" for domain in existing)
        queries = ["DISTINCT user_id FROM ratings WHERE user_id"] if role == "user" else items
        like = f"LIKE {store.database.placeholder} LIMIT 100"
        found = (row for query in queries for row in store.database.fetch(f"SELECT {query} {like}", ["%.0"]))
        return any(WITH_POINT.fullmatch(name) for (name,) in found)

    return KnownIds(
        store.ratings.count_known,
        lambda names: len({name for domain in existing for name in store.items.codes(domain, names)}),
        has_pointed,
    )
