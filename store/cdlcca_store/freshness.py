"""Which models a refresh has work for. It takes a few small queries, whatever the size of the store."""

from collections.abc import Sequence

from cdlcca_store.refresh_state import Checkpoint, identities
from cdlcca_store.registry import ModelRecord
from cdlcca_store.store import Store


def checkpoint(store: Store) -> Checkpoint:
    """Returns the present moment of the `store`."""
    cursor, domains = store.ratings.cursor(), store.domains.all().values()
    texts = {domain.name: store.items.text_revision(domain) for domain in domains}
    return Checkpoint(list(cursor), identities(domains), texts)


def behind(store: Store, records: Sequence[ModelRecord]) -> list[ModelRecord]:
    """Returns those of the `records` that can be refreshed, and lack something that the `store` has."""
    now = checkpoint(store)
    return [
        record
        for record in records
        if (state := record.state)
        and (state.checkpoint != now.of([*record.sources, record.target]) or state.damaged or state.error)
    ]
