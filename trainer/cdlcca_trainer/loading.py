"""From the store to the domains of a fit: in this process, or a block of users on each Dask worker."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

import cdlcca_store
from cdlcca_models import Interactions
from cdlcca_models.data.domain import DomainData
from cdlcca_models.data.feedback import Feedback
from cdlcca_models.kernels.blocks import Blocks, LocalBlocks
from cdlcca_store import DomainRatings, InvalidError, Snapshot, Store, UnavailableError
from cdlcca_store.ratings.snapshot import Frozen, UserRange
from cdlcca_trainer.progress import Progress

_NO_USERS = UserRange("", "")


@dataclass(frozen=True)
class Loaded:
    """The domains of one training. Each is one object, so its biases and counts are worked out once.

    Attributes:
        domains: The ratings, by domain.
        stored: The domains as the store had them.
        cursor: That moment in the change feed.
        users: The users' ids, by number. None if they stay on a cluster.
    """

    domains: dict[str, DomainData]
    stored: dict[str, cdlcca_store.Domain]
    cursor: Sequence[int] = ()
    users: Sequence[str] | None = None


@contextmanager
def load(store: Store, scheduler: str | None, progress: Progress) -> Iterator[Loaded]:
    """Does the store's upkeep, and then gives every domain's ratings as of one moment.

    Args:
        store: Where the ratings are.
        scheduler: The address of a Dask cluster to load them on, or None for this process.
        progress: Called with the current stage.

    Returns:
        A context manager that gives the domains. On a cluster they last until it ends.
    """
    progress("Loading ratings", 0)
    on_wait = partial(progress, "Waiting for an import to finish", 0)
    store.upkeep.run(on_wait)
    if scheduler is None:
        yield in_memory(store.ratings.snapshot(on_wait=on_wait))
        return
    if not find_spec("distributed"):
        raise InvalidError(
            "Training on a cluster needs Dask. Install cdlcca with its extra, here and on the workers: "
            'pip install ".[dask]" in its source folder.'
        )

    from cdlcca_trainer.cluster.connection import connect
    from cdlcca_trainer.cluster.dask_blocks import DaskBlocks

    with connect(scheduler) as workers, store.ratings.freeze(on_wait=on_wait) as frozen:
        blocks = DaskBlocks.made(workers, partial(_read_block, frozen), frozen.ranges(len(workers)))
        yield _loaded(frozen.read(_NO_USERS), blocks)


def in_memory(snapshot: Snapshot) -> Loaded:
    """Returns the domains of a `snapshot`, each as one block in this process."""
    return replace(_loaded(snapshot, LocalBlocks(snapshot.domains)), users=snapshot.users)


def _loaded(outline: Snapshot, blocks: Blocks[dict[str, DomainRatings]]) -> Loaded:
    loaded = Loaded({}, {name: each.domain for name, each in outline.domains.items()}, outline.cursor)
    for name, stored in loaded.stored.items():
        scale = (stored.scale.low, stored.scale.high) if stored.scale else None
        width = outline.domains[name].item_count
        feedback = Feedback.of(scale, stored.counts, stored.event_weights)
        loaded.domains[name] = DomainData.of(name, stored.id, blocks.map(_rows, name), width, scale, feedback)
    return loaded


def _read_block(frozen: Frozen, users: UserRange) -> dict[str, DomainRatings]:
    try:
        return frozen.read(users).domains
    except UnavailableError as error:
        raise UnavailableError(f"A Dask worker cannot read the ratings. {error}") from None


def _rows(block: dict[str, DomainRatings], name: str) -> Interactions:
    found = block[name]
    return Interactions(found.indptr, found.items, found.values, found.times, found.events)
