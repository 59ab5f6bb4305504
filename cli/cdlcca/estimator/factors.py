"""Equation 4's factors, labelled by item."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cdlcca.estimator.ids import Vocabulary
from cdlcca.estimator.learning import Learnt
from cdlcca_models.kernels.arrays import Matrix, Vector


@dataclass(frozen=True)
class Factors:
    """One domain's map to the target. It adds weight · decoder · (x · encoder − centre) to the prior.

    `CDLCCA.weigh` gives a user's x and weight.
    """

    encoder: pd.DataFrame  # M·Wx: the domain's items × k
    decoder: pd.DataFrame  # (P·Wy⁻¹·N⁻¹)ᵀ: the target's items × k
    centre: Vector  # the mean x · encoder
    correlations: Vector  # P's diagonal


def factors_of(learnt: Learnt, domain: str) -> Factors:
    """Returns the factors of a `domain` in what was `learnt`. A source that was left out has none."""
    source, target = learnt.vocabularies[domain], learnt.vocabularies[learnt.target]
    if domain not in learnt.fitted.model.domains:
        encoder, decoder = (np.empty((len(each.names), 0), np.float32) for each in (source, target))
        return Factors(by_item(encoder, source), by_item(decoder, target), *np.empty((2, 0), np.float32))
    composite = learnt.fitted.model.composite(domain)
    return Factors(
        by_item(composite.encoder.weights, source),
        by_item(composite.decoder, target),
        composite.encoder.centre.copy(),
        learnt.fitted.correlations[domain].copy(),
    )


def prior_of(learnt: Learnt) -> "pd.Series[Any]":
    """Returns each target item's score for a user with no ratings, from what was `learnt`."""
    model = learnt.fitted.model
    scores = model.scores(model.encode({}), np.arange(model.size, dtype=np.int32)[np.newaxis])
    return by_item(scores.T, learnt.vocabularies[learnt.target]).iloc[:, 0].rename("prior")


def by_item(table: Matrix, vocabulary: Vocabulary) -> pd.DataFrame:
    """Returns a copy of `table` as a frame, labelled by the `vocabulary`'s ids and sorted by them.

    After a fit on a matrix it has a row for each of the matrix's columns, even an empty one.
    """
    frame = pd.DataFrame(table, index=vocabulary.labels, copy=True).rename_axis(columns="component")
    if vocabulary.width is None:
        return frame.sort_index()
    return frame.reindex(pd.RangeIndex(vocabulary.width, name="item"), fill_value=0)
