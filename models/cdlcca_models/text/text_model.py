"""What a model has learnt of text, and keeps so that a refresh can place an item from its text alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, CodeTable, Vector
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.ranking.index import ItemIndex
from cdlcca_models.text.corpus import Corpus, rater_counts
from cdlcca_models.text.likeness import InvertedIndex
from cdlcca_models.text.regression import RowRegression
from cdlcca_models.text.vocabulary import TokenVocabulary

STAND_INS = 3
_LEVEL = 0.5
_HALF_LEAN = 2.0  # raters

# The work of comparing and the room for links are shared among the target's described items.
_POSTINGS, _DEPTHS = 20_000_000, (20, 1000)
_LINKS, _LINKS_AN_ITEM = 10_000_000, (3, 15)


@dataclass(frozen=True)
class TextModel:
    """Turns the text of a target's item into a row of the dense terms, and into links from similar items.

    Attributes:
        vocabulary: Makes vectors of tokens.
        regression: Predicts rows from vectors.
        indexes: By domain, the items that links may come from.
        links: How many links an item takes from each domain.
        link_scale: The mean prior. Links are on its scale, so that one default weight suits any catalogue.
        level: The share of its predicted score that an unrated item gets.
        stand_ins: By item, for one that the encoder lacks: the closest items that it has, or NO_ITEM.
        size: The number of texts that it was fitted on.
        changes: How many have changed since.
        revisions: By domain, whatever its reader notes of how far it has read.
    """

    vocabulary: TokenVocabulary
    regression: RowRegression
    indexes: dict[str, InvertedIndex]
    links: int
    link_scale: float
    level: float
    stand_ins: CodeTable
    size: int
    changes: int = 0
    revisions: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def fit(cls, corpus: Corpus, target: str, index: ItemIndex, raters: Mapping[str, Vector]) -> Self:
        """Learns from a `corpus`, given the `target`'s fitted `index` and each domain's items' `raters`."""
        items, described = corpus.items[target], max(corpus.sizes[target], 1)
        rated = np.flatnonzero(rater_counts(items, raters[target]))
        regression = RowRegression.fit(
            index, items[rated], raters[target], corpus.vectors[target].take(rated)
        )
        tokens, depth = len(corpus.vocabulary), int(np.clip(_POSTINGS // described, *_DEPTHS))
        indexes = {
            domain: InvertedIndex.of(
                codes, rater_counts(codes, raters[domain]), corpus.vectors[domain], tokens, depth
            )
            for domain, codes in corpus.items.items()
        }
        links = int(np.clip(_LINKS // (described * len(indexes)), *_LINKS_AN_ITEM))
        # Where most of a catalogue has never been picked, being unrated says that an item is not wanted.
        level = _LEVEL * min(1, 2 * len(index.order) / described)
        none = np.empty((0, STAND_INS), np.int32)
        scale, size = float(index.decoder[:, 0].mean()), sum(corpus.sizes.values())
        return cls(corpus.vocabulary, regression, indexes, links, scale, level, none, size)

    @property
    def link_rows(self) -> int:
        """The number of rows in the decoder of `TextLikeness`."""
        return len(self.indexes) * (1 + max(int(each.items.max(initial=0)) for each in self.indexes.values()))

    def links_to(self, items: Codes, vectors: Rows, target: str) -> tuple[Rows, CodeTable]:
        """Finds what is most like some `items` of the `target`, which have these `vectors`.

        Returns:
            Each item's links, by their rows in the decoder of `TextLikeness`, and its closest target items.
        """
        found = {
            domain: index.nearest(vectors, self.links, items if domain == target else None)
            for domain, index in self.indexes.items()
        }
        rows = np.hstack([each * len(found) + number for number, (each, _) in enumerate(found.values())])
        values = np.hstack([likeness for _, likeness in found.values()]) * np.float32(self.link_scale)
        kept = values > 0
        return Rows(np.r_[0, kept.sum(1).cumsum()], rows[kept], values[kept]), found[target][0]

    def with_stand_ins(self, items: Codes) -> Codes:
        """Returns the target's `items` and those that stand in for any of them, in order of code."""
        others = self.stand_ins[items[items < len(self.stand_ins)]]
        return np.union1d(items, others[others != NO_ITEM])


def lean(raters: Vector) -> Vector:
    """Returns how much its text counts for each item with these numbers of `raters`. With none, it is 1."""
    leans: Vector = _HALF_LEAN / (_HALF_LEAN + raters)
    return leans
