"""The items that a text model learns from: the rated ones first, and as many others as there is room for."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Vector
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.text.tokens import Texts, tokenize
from cdlcca_models.text.vocabulary import TokenVocabulary

TextReader: TypeAlias = Callable[[str], Iterable[Texts]]
"""Gives the texts of the domain with that name, some at a time. It may be called more than once."""

_MOST_RATED, _MOST_UNRATED = 100_000, 20_000  # items of one domain


@dataclass(frozen=True)
class Corpus:
    """The vectors of some items of each domain, the most rated first.

    Attributes:
        vocabulary: Their tokens.
        items: By domain, their codes.
        vectors: By domain, their vectors.
        sizes: By domain, how many items were read, chosen or not.
    """

    vocabulary: TokenVocabulary
    items: dict[str, Codes]
    vectors: dict[str, Rows]
    sizes: dict[str, int]

    @classmethod
    def read(cls, read: TextReader, raters: Mapping[str, Vector]) -> Self:
        """Returns the corpus of what `read` gives for each domain of `raters`, its items'
        numbers of raters.
        """
        items, tokens, sizes = {}, {}, {}
        for domain, counts in raters.items():
            items[domain], tokens[domain], sizes[domain] = _chosen(read(domain), counts)
        vocabulary = TokenVocabulary.of(list(tokens.values()))
        return cls(vocabulary, items, {name: vocabulary.vectors(tokens.pop(name)) for name in raters}, sizes)


def rater_counts(items: Codes, raters: Vector) -> Vector:
    """Returns the number of `raters` of each of the `items`, with 0 for one that is newer than the counts."""
    return np.where(items < len(raters), raters.take(items, mode="clip"), np.float32(0))


def _chosen(batches: Iterable[Texts], raters: Vector) -> tuple[Codes, Rows, int]:
    commonest = np.zeros_like(raters)
    order = np.argsort(-raters, kind="stable")[:_MOST_RATED]
    commonest[order] = raters[order]
    codes, parts, size, room = [np.empty(0, np.int32)], [Rows.empty(0)], 0, _MOST_UNRATED
    for texts in batches:
        wanted = rater_counts(texts.items, commonest) > 0
        others = np.flatnonzero(~wanted)[:room]
        wanted[others] = True
        size, room = size + len(wanted), room - len(others)
        codes.append(texts.items[wanted])
        parts.append(tokenize(texts.take(np.flatnonzero(wanted))))
    items, tokens = np.concatenate(codes), Rows.join(parts)
    order = np.lexsort((items, -rater_counts(items, raters)))
    order = order[tokens.sizes[order] > 0]
    return items[order], tokens.take(order), size
