"""Fits every part of one target's model, and puts the parts together under given gains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cdlcca_models.data.domain import DomainData
from cdlcca_models.kernels.arrays import Matrix, Positions
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.model import Model
from cdlcca_models.ranking import Ranker
from cdlcca_models.ratings.predictor import RatingPredictor
from cdlcca_models.ratings.taste import TasteFit, TasteFitter
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.cca_map import InterestFit, fit_cross, fit_own
from cdlcca_models.terms.neighbours import fit_neighbours
from cdlcca_models.terms.popularity import fit_priors
from cdlcca_models.weights import Gains


@dataclass(frozen=True)
class Parts:
    sources: Sequence[DomainData]
    target: DomainData
    priors: Matrix
    interests: list[InterestFit]  # each source's, then the own map
    neighbours: Rows
    tastes: list[TasteFit]  # each source's; none for a target with no scale
    factors: Matrix

    def with_users(self, target: DomainData, users: Positions, settings: FitSettings) -> "Parts":
        """Takes in users too few to be worth another fit: into the priors, the offsets and the decoders."""
        maps = zip(self.interests, [*self.sources, target], strict=True)
        interests = [fit.with_users(source, target, users, settings) for fit, source in maps]
        return replace(
            self, target=target, priors=fit_priors(self.sources, target, settings), interests=interests
        )

    def model(self, gains: Gains) -> Model:
        domains, target = [*self.sources, self.target], self.target
        decoders = [fit.decoder(mix) for fit, mix in zip(self.interests, gains.mixes, strict=True)]
        neighbours = self.neighbours.with_values(self.neighbours.values * np.float32(gains.neighbours))
        # A map that adds nothing has no weight, so that answers do not name its domain as a source.
        useful = np.array([decoder.any() for decoder in decoders])
        useful[-1] |= neighbours.values.any()
        return Model(
            "",
            target.name,
            {domain.name: domain.id for domain in domains},
            {domain.name: fit.encoder for domain, fit in zip(domains, self.interests, strict=True)},
            gains.blend.only(useful),
            Ranker.build([self.priors @ gains.priors[:, None], *decoders], neighbours, target.raters > 0),
            self.stars(gains),
        )

    def stars(self, gains: Gains) -> RatingPredictor | None:
        target = self.target
        if target.scale is None:
            return None
        own_loadings = np.column_stack([np.ones_like(target.raters), target.item_offsets, self.factors])
        loadings = np.hstack([own_loadings[:, :0], *(fit.loadings for fit in self.tastes)])
        shares = target.raters / target.raters.sum()
        return RatingPredictor(
            *target.scale,
            target.offsets,
            {source.name: fit.map for source, fit in zip(self.sources, self.tastes, strict=True)},
            gains.taste_blend,
            loadings,
            own_loadings,
            gains.own_ridges,
            np.concatenate([shares @ loadings, shares @ own_loadings]),
        )


def fit_parts(
    sources: Sequence[DomainData],
    target: DomainData,
    settings: FitSettings,
    start: Parts | None = None,
    done: Callable[[float], None] = lambda fraction: None,
) -> Parts:
    """`start` is a fit on nearly the same users, from which the solver needs fewer sweeps."""
    *cross_starts, own_start = start.interests if start else [None] * (len(sources) + 1)
    steps = len(sources) + 4
    interests: list[InterestFit] = []
    own = fit_own(target, settings, own_start)
    for source, cross_start in zip(sources, cross_starts, strict=True):
        done((2 + len(interests)) / steps)
        interests.append(fit_cross(source, target, own, settings, cross_start))
    done(1 - 2 / steps)
    tastes, factors = [], np.empty((target.width, 0), np.float32)
    if target.scale:
        fitter, maps = TasteFitter(target), zip(sources, interests, strict=True)
        tastes = [fitter.fit_map(source, fit.canonical, settings) for source, fit in maps]
        factors = fitter.fit_factors(settings)
    done(1 - 1 / steps)
    priors, neighbours = fit_priors(sources, target, settings), fit_neighbours(target, settings)
    return Parts(sources, target, priors, [*interests, own], neighbours, tastes, factors)
