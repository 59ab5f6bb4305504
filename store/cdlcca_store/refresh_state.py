"""How far a model has followed the store."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from cdlcca_store.domain import Domain


@dataclass(frozen=True)
class Checkpoint:
    """The moment of the store that a training or a refresh has taken in. It names no user.

    Attributes:
        cursor: That moment in the change feed.
        domains: The `identities` of the model's domains.
        texts: By domain, the text revision of its items.
    """

    cursor: list[int]
    domains: dict[str, list[int]]
    texts: dict[str, int]

    def of(self, names: Iterable[str]) -> "Checkpoint":
        """Returns the same moment, for a model of only the domains with these `names`."""
        kept = [name for name in names if name in self.domains]
        domains = {name: self.domains[name] for name in kept}
        return Checkpoint(self.cursor, domains, {name: self.texts[name] for name in kept})


@dataclass(frozen=True)
class RefreshState:
    """What the refreshes of one model have come to. The defaults are those of a model as it was trained.

    Attributes:
        checkpoint: What the model's answers include.
        as_of: The time of the latest rating in its trends, in microseconds. None if it has no trends.
        revision: Rises whenever a refresh changes scores.
        parts: The names of the folders that make up that revision, by their kind.
        checksum: Tells whether another revision would give the same scores.
        damaged: Whether one of those folders could not be loaded, and so must be written again.
        window: The name of the folder that holds the latest ratings, from which the next refresh goes on.
        salt: The key of the hashes that stand for users in the window. It is in no file or backup.
        refreshed: When the last refresh that succeeded began.
        attempted: When the last refresh began.
        seconds: How long the last refresh that succeeded took.
        users: How many users' ratings it read.
        error: Why the last refresh failed, or None if it did not.
    """

    checkpoint: Checkpoint
    as_of: int | None = None
    revision: int = 0
    parts: dict[str, str] = field(default_factory=dict)
    checksum: str | None = None
    damaged: bool = False
    window: str | None = None
    salt: str | None = None
    refreshed: int | None = None
    attempted: int | None = None
    seconds: float = 0
    users: int = 0
    error: str | None = None

    @property
    def folders(self) -> set[str]:
        """The names of all the folders that it points to."""
        return {name for name in (*self.parts.values(), self.window) if name}


def read_state(stored: Mapping[str, Any]) -> RefreshState:
    """Returns the state whose fields are `stored` as JSON."""
    return RefreshState(**{**stored, "checkpoint": Checkpoint(**stored["checkpoint"])})


def identities(domains: Iterable[Domain]) -> dict[str, list[int]]:
    """Returns, by name, what changes when one of the `domains` is made anew or is given another scale."""
    return {domain.name: [domain.id, domain.rescaled] for domain in domains}
