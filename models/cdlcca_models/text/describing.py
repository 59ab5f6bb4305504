"""Adds items' text to a fitted model, and keeps it up to date with no new fit."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from cdlcca_models.kernels.arrays import Vector
from cdlcca_models.kernels.threads import own_threads
from cdlcca_models.model import Model
from cdlcca_models.terms.text import TextLikeness
from cdlcca_models.text.corpus import Corpus, TextReader
from cdlcca_models.text.placing import place
from cdlcca_models.text.text_model import TextModel
from cdlcca_models.text.tokens import Texts

Mixer: TypeAlias = Callable[[Corpus, TextModel, TextLikeness], Mapping[str, Vector]]
"""Chooses the `weights` of a term, which has the default ones."""

_SOURCE_WEIGHTS, _TARGET_WEIGHTS = (96, 48), (0, 192)
_USER_POWER = 0.5
_FEW_TEXTS = 5000  # So few are learnt again in about a second.
_STALE_SHARE = 0.1


def describe(model: Model, read: TextReader, mix: Mixer | None = None) -> Model:
    """Learns from all the text of a model's domains, and places the target's items by theirs.

    Args:
        model: The model. Any text that it has is replaced, but users' features stay as they are.
        read: Gives each domain's texts.
        mix: Chooses how much each domain's links count. Without it, they have their default weights.

    Returns:
        The model with text. It is the same model if it takes no text, or if its target has never had any.
    """
    if model.raters is None or not (model.text or any(len(each.items) for each in read(model.target))):
        return model
    with own_threads():
        corpus = Corpus.read(read, model.raters)
        text = TextModel.fit(corpus, model.target, model.ranker.index, model.raters)
        term = _term(model)
        if mix:
            term = replace(term, weights=mix(corpus, text, term))
        del corpus
        ranker = replace(model.ranker, rated_index=None, unrated_index=None)
        return place(replace(model, text=None, ranker=ranker), text, term, read(model.target))


def redescribe(model: Model, read: TextReader, changed: Callable[[str], Iterable[Texts]]) -> Model:
    """Takes in the texts that have changed since the model last read any.

    Only the target's changed items are placed again. Where the catalogues are small, or a tenth of their
    texts have changed in all, the words are learnt again too.

    Args:
        model: The model, with or without text.
        read: Gives all of a domain's texts.
        changed: Gives those that have changed.
    """
    text = model.text
    if text is None or text.size < _FEW_TEXTS:
        return describe(model, read)
    room = _STALE_SHARE * text.size - text.changes
    batches: dict[str, list[Texts]] = {domain: [] for domain in model.domains}
    for domain, kept in batches.items():
        for texts in changed(domain):
            kept.append(texts)
            if (room := room - len(texts.items)) < 0:
                batches.clear()
                return describe(model, read)
    own = batches.pop(model.target)
    elsewhere = sum(len(texts.items) for kept in batches.values() for texts in kept)
    with own_threads():
        return place(model, replace(text, changes=text.changes + elsewhere), _term(model), own)


def _term(model: Model) -> TextLikeness:
    if isinstance(term := model.terms.get(TextLikeness.kind), TextLikeness):
        return term
    weightings, weights = {}, {}
    for domain, encoder in model.encoders.items():
        alike = np.ones(1, np.float32)
        weightings[domain] = replace(encoder.weighting, user_power=_USER_POWER, item_weights=alike)
        weights[domain] = np.array(_TARGET_WEIGHTS if domain == model.target else _SOURCE_WEIGHTS, np.float32)
    return TextLikeness(weightings=weightings, weights=weights)
