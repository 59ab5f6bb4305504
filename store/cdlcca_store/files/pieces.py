"""The good rows of one chunk, and how those of many chunks become one table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cdlcca_store.ratings.entries import Entries
from cdlcca_store.ratings.table import RatingTable
from cdlcca_store.threads import map_ahead


@dataclass
class Piece:
    """Some good rows. The entries index names of the piece's own, which may repeat."""

    users: pa.Array
    items: pa.Array
    entries: Entries
    domain: str = ""
    """In a log of events, the rows' domain."""

    def split(self, domains: list[str], domain_of: NDArray[np.uint8]) -> list["Piece"]:
        """Returns a piece for each of the `domains` that has rows.

        `domain_of` is each row's place among those.
        """
        if len(domains) == 1:
            return [replace(self, domain=domains[0])]
        ends = np.cumsum(np.bincount(domain_of, minlength=len(domains)))
        pieces = []
        for domain, rows in zip(domains, np.split(np.argsort(domain_of, kind="stable"), ends), strict=False):
            if len(rows):
                entries = self.entries[rows]
                (users, user_of), (items, item_of) = (
                    _used(self.users, entries.users),
                    _used(self.items, entries.items),
                )
                pieces.append(Piece(users, items, replace(entries, users=user_of, items=item_of), domain))
        return pieces


def drop_values(pieces: list[Piece]) -> None:
    """Makes every row of the `pieces` "seen, not rated"."""
    for piece in pieces:
        if not np.isnan(piece.entries.values).all():
            piece.entries = replace(piece.entries, values=np.full_like(piece.entries.values, np.nan))


def join_pieces(pieces: list[Piece]) -> RatingTable:
    """Returns one table of all the rows of the `pieces`, in their order."""
    pa.default_memory_pool().release_unused()  # what the parsing threads used, before NumPy asks for more
    user_parts = [(piece.users, piece.entries.users) for piece in pieces]
    item_parts = [(piece.items, piece.entries.items) for piece in pieces]
    with map_ahead(_unify, [user_parts, item_parts], threads=2) as unified:
        (users, user_of), (items, item_of) = unified
    values = _joined([piece.entries.values for piece in pieces], np.float32)
    times = _joined([piece.entries.times for piece in pieces], np.int64)
    events = [piece.entries.events for piece in pieces if piece.entries.events is not None]
    entries = Entries(user_of, item_of, values, times, _joined(events, np.uint8) if events else None)
    return RatingTable(users, items, entries)


def _joined(parts: list[NDArray[Any]], dtype: type) -> NDArray[Any]:
    return np.concatenate([np.empty(0, dtype), *parts])


def _in_use(names: pa.Array, index: NDArray[np.int32]) -> NDArray[np.bool_]:
    used = np.zeros(len(names), dtype=bool)
    used[index] = True
    return used


def _used(names: pa.Array, index: NDArray[np.int32]) -> tuple[pa.Array, NDArray[np.int32]]:
    """Only the names that the index uses, and the index into those."""
    used = _in_use(names, index)
    return names.filter(used), (np.cumsum(used, dtype=np.int32) - np.int32(1))[index]


def _unify(parts: list[tuple[pa.Array, NDArray[np.int32]]]) -> tuple[pa.Array, NDArray[np.int32]]:
    """From each part's own names and indices, the sorted names that some row uses and every row's index."""
    in_use = [
        pc.if_else(_in_use(names, index), names, None).cast(pa.large_string()) for names, index in parts
    ]
    encoded = pa.chunked_array(in_use, pa.large_string()).combine_chunks().dictionary_encode()
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    rank = np.zeros(len(order) + 1, dtype=np.int32)
    rank[order] = np.arange(len(order))
    places = rank[encoded.indices.fill_null(0).to_numpy()]
    by_part = np.split(places, np.cumsum([len(names) for names in in_use]))
    indices = [place.take(index) for place, (_, index) in zip(by_part, parts, strict=False)]
    return encoded.dictionary.take(order), _joined(indices, np.int32)
