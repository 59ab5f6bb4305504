"""Gives a target's items the rows and the links that their text calls for."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes, CodeTable, Mask, Matrix
from cdlcca_models.kernels.columns import transposed
from cdlcca_models.kernels.products import add
from cdlcca_models.kernels.rows import Rows, recode
from cdlcca_models.model import Model
from cdlcca_models.ranking.index import DenseDecoder, ItemIndex
from cdlcca_models.terms.text import TextLikeness
from cdlcca_models.text.corpus import rater_counts
from cdlcca_models.text.likeness import strongest
from cdlcca_models.text.text_model import STAND_INS, TextModel, lean
from cdlcca_models.text.tokens import Texts, tokenize

_MOST_RATERS = 50  # With more, an item's links would be too weak to be worth a request's time.
_MOST_LINKS = 300  # from one item
_LEADING = 8  # coordinates, which get a bound of their own in the scan


def place(model: Model, text: TextModel, term: TextLikeness, batches: Iterable[Texts]) -> Model:
    """Returns the model with some of its target's items placed by their text.

    Args:
        model: The model. If it has text already, the items that are not given keep their places.
        text: What places them.
        term: The term of the links.
        batches: The items' texts. An item that says nothing loses what text gave it.
    """
    placer, count = _Placer(model, text), 0
    for texts in batches:
        placer.add(texts)
        count += len(texts.items)
    text = replace(text, stand_ins=placer.stand_ins(), changes=text.changes + count if model.text else 0)
    ranker = replace(
        model.ranker,
        sparse=model.ranker.sparse | {term.name: placer.links()},
        rated_index=placer.rated_index(),
        unrated_index=placer.unrated_index(),
    )
    # The live index holds copies of rows, and `with_terms` takes them anew.
    return replace(model, text=text, terms=model.terms | {term.name: term}, ranker=ranker).with_terms([])


class _Placer:
    """Keeps only the results of each batch, so that a catalogue's text is never in memory at once."""

    def __init__(self, model: Model, text: TextModel) -> None:
        assert model.raters is not None
        self._model, self._text, self._raters = model, text, model.raters[model.target]
        self._fitted = fitted = model.ranker.index
        earlier = model.ranker.rated_index or fitted
        self._rows = earlier.decoder[earlier.places[fitted.order]]
        self._given = [np.empty(0, np.int32)]
        self._unrated: list[DenseDecoder] = []
        self._linked = [(np.empty(0, np.int32), Rows.empty(0))]
        self._stand_ins: list[tuple[Codes, CodeTable]] = []

    def add(self, texts: Texts) -> None:
        tokens, places = tokenize(texts), recode(texts.items, self._fitted.places)
        vectors, raters = self._text.vocabulary.vectors(tokens), rater_counts(texts.items, self._raters)
        described, rated = tokens.sizes > 0, places != NO_ITEM
        coordinates = self._text.regression.coordinates(vectors)
        coordinates *= (self._text.level * lean(raters) * described)[:, None]
        added = coordinates[rated] @ self._text.regression.basis
        self._rows[places[rated]] = self._fitted.decoder[places[rated]] + added
        self._unrated.append(DenseDecoder(texts.items[described & ~rated], coordinates[described & ~rated]))
        rare = np.flatnonzero(described & (raters <= _MOST_RATERS))
        self._link(texts.items[rare], vectors.take(rare))
        self._given.append(texts.items)

    def rated_index(self) -> ItemIndex:
        return _index(self._fitted.order, self._rows, self._fitted.edges.tolist(), len(self._fitted.places))

    def unrated_index(self) -> ItemIndex:
        basis, parts = self._text.regression.basis, self._unrated
        parts.append(DenseDecoder(np.empty(0, np.int32), np.empty((0, len(basis)), np.float32)))
        if earlier := self._model.ranker.unrated_index:
            kept = self._kept(earlier.order)
            parts.append(DenseDecoder(earlier.order[kept], earlier.decoder[kept]))
        items, rows = map(np.concatenate, zip(*parts, strict=True))
        parts.clear()
        edges = sorted({0, 1, min(_LEADING, len(basis)), len(basis)})
        return replace(_index(items, rows, edges, int(items.max(initial=NO_ITEM)) + 1), basis=basis)

    def links(self) -> Rows:
        items, by_item = zip(*self._linked, strict=True)
        links = transposed(Rows.join(by_item), self._text.link_rows).recoded(np.concatenate(items))
        if self._model.text:
            earlier = self._model.ranker.sparse[TextLikeness.kind]
            links = add(earlier.where(self._kept(earlier.items)), links)
        return strongest(links, _MOST_LINKS)

    def stand_ins(self) -> CodeTable:
        earlier, given = self._text.stand_ins, np.concatenate(self._given)
        table = np.full((max(len(earlier), given.max(initial=0) + 1), STAND_INS), NO_ITEM, np.int32)
        table[: len(earlier)] = earlier
        table[given] = NO_ITEM
        for items, closest in self._stand_ins:
            table[items] = closest
        return table

    def _link(self, items: Codes, vectors: Rows) -> None:
        links, closest = self._text.links_to(items, vectors, self._model.target)
        leans = self._text.level * lean(rater_counts(items, self._raters))
        self._linked.append((items, links.with_values(links.values * leans.repeat(links.sizes))))
        self._note_stand_ins(items, closest)

    def _note_stand_ins(self, items: Codes, closest: CodeTable) -> None:
        weights = self._model.encoders[self._model.target].weighting.item_weights
        lacking = rater_counts(items, weights) == 0
        usable = np.where((closest != NO_ITEM) & (rater_counts(closest, weights) > 0), closest, NO_ITEM)[
            lacking
        ]
        firsts = np.argsort(usable == NO_ITEM, axis=1, kind="stable")[:, :STAND_INS]
        self._stand_ins.append((items[lacking], np.take_along_axis(usable, firsts, 1)))

    def _kept(self, items: Codes) -> Mask:
        return np.isin(items, np.concatenate(self._given), invert=True, kind="table")


def _index(items: Codes, rows: Matrix, edges: list[int], size: int) -> ItemIndex:
    return ItemIndex.build(
        [DenseDecoder(items, rows[:, first:stop]) for first, stop in pairwise(edges)], size
    )
