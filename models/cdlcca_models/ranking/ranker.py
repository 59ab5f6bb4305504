"""Scores, and the exact top k of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, CodeTable, Mask, Matrix, Vector
from cdlcca_models.kernels.pairs import dense_at
from cdlcca_models.kernels.products import sparse_at
from cdlcca_models.kernels.rows import Rows, places_of, recode
from cdlcca_models.ranking.index import DenseDecoder, ItemIndex
from cdlcca_models.ranking.search import Part, search

Decoder: TypeAlias = DenseDecoder | Rows
"""A term's side of the items: a row for each item, or a sparse matrix of the term's features × items."""


@dataclass(frozen=True)
class Ranker:
    """Every term's decoder, by the term's name.

    Live terms cover few items and change with each refresh. Their items have an index of their own, so that
    a refresh leaves the large one as it is.

    Attributes:
        dense: The dense terms, in the order of their columns in a user's vector. Live ones come last.
        sparse: The sparse terms' decoders.
        index: The decoders of the dense terms that are not live.
        live_index: Every dense term's rows, for the items that a live term has.
        rated_index: The rows of `index` with what their items' text adds. It is scanned in place of `index`.
        unrated_index: The rows that text gives the items that `index` lacks.
    """

    dense: list[str]
    sparse: dict[str, Rows]
    index: ItemIndex
    live_index: ItemIndex | None = None
    rated_index: ItemIndex | None = None
    unrated_index: ItemIndex | None = None

    @classmethod
    def build(cls, decoders: Mapping[str, Decoder], size: int) -> Self:
        """Returns the ranker of these `decoders`, none of them live, for a catalogue of at
        least `size` items.
        """
        dense, sparse = _by_form(decoders)
        return cls(list(dense), sparse, ItemIndex.build(list(dense.values()), _size(dense, size)))

    def with_live(self, decoders: Mapping[str, Decoder], new_items: DenseDecoder | None = None) -> Self:
        """Returns the same ranker with other live terms.

        Args:
            decoders: Those of all its live terms.
            new_items: Rows of the other dense terms, side by side, for items that `index` lacks. None keeps
                those that it has.
        """
        dense, sparse = _by_form(decoders)
        fixed, index, new = self.dense[: len(self.index.edges) - 1], None, new_items or self._new_items()
        if dense or len(new.items):
            items = np.unique(np.concatenate([decoder.items for decoder in (new, *dense.values())]))
            rows = self.lasting_rows(items)
            rows[np.searchsorted(items, new.items)] = new.rows
            segments = [
                DenseDecoder(items, rows[:, slice(*columns)]) for columns in pairwise(self.index.edges)
            ]
            size = max(len(self.index.places), int(items.max(initial=NO_ITEM)) + 1)
            index = ItemIndex.build([*segments, *dense.values()], size)
        return replace(self, dense=[*fixed, *dense], sparse=self.sparse | sparse, live_index=index)

    @cached_property
    def known(self) -> Mask:
        """Which items have a score."""
        known = np.zeros(max(len(index.places) for index in self._indexes), bool)
        for index in self._indexes:
            known[index.order] = True
        return known

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each dense term's features stand in a user's vector."""
        edges = self._indexes[0].edges.tolist()
        return {name: slice(*edges[number : number + 2]) for number, name in enumerate(self.dense)}

    @property
    def width(self) -> int:
        """The length of a user's vector."""
        return int(self._indexes[0].decoder.shape[1])

    def decoder(self, name: str) -> Decoder:
        """Returns the decoder of the term with that `name`."""
        if name in self.sparse:
            return self.sparse[name]
        number = self.dense.index(name)
        if number < len(self.index.edges) - 1:
            return self.index.segment(number)
        items, rows = self._indexes[0].segment(number)
        return DenseDecoder(items[rows.any(1)], rows[rows.any(1)])

    def row(self, name: str, item: int) -> Vector:
        """Returns what multiplies the features of the term with that `name`, in the score
        of a known `item`.
        """
        if name in self.sparse:
            decoder = self.sparse[name]
            entries = np.flatnonzero(decoder.items == item)
            row = np.zeros(len(decoder), np.float32)
            np.add.at(row, np.searchsorted(decoder.indptr, entries, "right") - 1, decoder.values[entries])
            return row
        return self.rows(np.array([item], np.int32))[0, self.columns[name]]

    def rows(self, items: Codes) -> Matrix:
        """Returns every dense term's row for each of the known `items`, side by side."""
        return _rows(self._indexes, items, self.width)

    def lasting_rows(self, items: Codes) -> Matrix:
        """Returns the rows that the fit and their text give the `items`, with zeros where they give none."""
        return _rows(self._lasting, items, self.index.decoder.shape[1])

    def widened(self, codes: Codes, size: int, rows: Mapping[str, Codes]) -> Self:
        """Returns the same ranker for a larger catalogue.

        Args:
            codes: Each item's code in that catalogue.
            size: That catalogue's number of items.
            rows: For sparse terms, by name, the present row of each of their new features, or NO_ITEM.
        """
        order = codes[self.index.order]
        sparse = {name: each.recoded(codes) for name, each in self.sparse.items()}
        for name, places in rows.items():
            sizes = np.where(places == NO_ITEM, 0, sparse[name].sizes[places])
            sparse[name] = replace(sparse[name], indptr=np.r_[0, sizes.cumsum()])
        return replace(
            self, sparse=sparse, index=replace(self.index, order=order, places=places_of(order, size))
        )

    def is_finite(self) -> bool:
        """Returns whether every number of every decoder is finite."""
        arrays = [
            *(index.decoder for index in (self.index, *self._indexes)),
            *(each.values for each in self.sparse.values()),
        ]
        return all(np.isfinite(array).all() for array in arrays)

    def scores(self, vectors: Matrix, sparse: Sequence[Rows], items: CodeTable) -> Matrix:
        """Returns each user's scores of their row of `items`, or NaN if unknown.

        `top` has the other arguments.
        """
        scores = np.full(items.shape, np.nan, np.float32)
        for index in reversed(self._indexes):
            places = recode(items, index.places)
            np.copyto(
                scores, dense_at(index.project(vectors), index.decoder, places), where=places != NO_ITEM
            )
        for features, decoder in zip(sparse, self.sparse.values(), strict=True):
            scores += sparse_at(features, decoder, items)
        return scores

    def top(
        self, vectors: Matrix, sparse: Sequence[Rows], seen: Rows, k: int, allowed: Mask
    ) -> tuple[CodeTable, Matrix]:
        """Returns each user's best `k` items, exactly. A tie goes to the lower code.

        Args:
            vectors: Users × the dense terms' features.
            sparse: The users' features for each sparse term.
            seen: The items to leave out for each user.
            k: The length of a list.
            allowed: Which of the known items may be listed at all.

        Returns:
            The items and their scores, users × k each. A short list ends in NO_ITEM and −∞.
        """
        if len(allowed) != len(self.known):
            raise ValueError("The mask must have one entry for each of the model's items.")
        rest = allowed if self.live_index is None else allowed & self._not_live
        parts = [
            Part(index, index.project(vectors), rest if number else allowed)
            for number, index in enumerate(self._indexes)
        ]
        terms = [pair for pair in zip(sparse, self.sparse.values(), strict=True) if len(pair[0].items)]
        return search(parts, terms, seen, k)

    def _new_items(self) -> DenseDecoder:
        index = self.live_index or self.index
        places = np.flatnonzero(recode(index.order, self.index.places) == NO_ITEM)
        rows = index.decoder[places, : self.index.decoder.shape[1]]
        return DenseDecoder(index.order[places][rows.any(1)], rows[rows.any(1)])

    @cached_property
    def _indexes(self) -> list[ItemIndex]:
        """The live index is first, because it has the whole rows of its items."""
        return self._lasting if self.live_index is None else [self.live_index, *self._lasting]

    @cached_property
    def _lasting(self) -> list[ItemIndex]:
        """The indexes that a refresh of the live terms leaves as they are. No item is in both."""
        return [each for each in (self.rated_index or self.index, self.unrated_index) if each]

    @cached_property
    def _not_live(self) -> Mask:
        return np.equal(places_of(self._indexes[0].order, len(self.known)), NO_ITEM)


def _rows(indexes: Sequence[ItemIndex], items: Codes, width: int) -> Matrix:
    """Each item's row in the first of the `indexes` that has it, and zeros if none does."""
    rows = np.zeros((len(items), width), np.float32)
    for index in reversed(indexes):
        places = recode(items, index.places)
        found = index.rows(places[places != NO_ITEM])
        rows[places != NO_ITEM, : found.shape[1]] = found
    return rows


def _by_form(decoders: Mapping[str, Decoder]) -> tuple[dict[str, DenseDecoder], dict[str, Rows]]:
    dense = {name: each for name, each in decoders.items() if isinstance(each, DenseDecoder)}
    return dense, {name: each for name, each in decoders.items() if isinstance(each, Rows)}


def _size(decoders: Mapping[str, DenseDecoder], least: int) -> int:
    return max([least, *(int(each.items.max(initial=NO_ITEM)) + 1 for each in decoders.values())])
