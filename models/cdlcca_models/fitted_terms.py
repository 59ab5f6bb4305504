"""Fits every term of one target's model, and puts them together under given weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cdlcca_models.blend import BlendWeights
from cdlcca_models.cca.composite import Encoder
from cdlcca_models.domain_weights import DomainWeights
from cdlcca_models.kernels.arrays import Codes, Matrix, Positions
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.model import Model
from cdlcca_models.ranking.index import DenseDecoder
from cdlcca_models.ranking.ranker import Decoder, Ranker
from cdlcca_models.ratings.predictor import RatingPredictor
from cdlcca_models.ratings.taste import TasteFit, TasteFitter
from cdlcca_models.terms import TERMS
from cdlcca_models.terms.cca_map import CcaMapFit
from cdlcca_models.terms.term import FitInputs, TermFit


@dataclass(frozen=True)
class FittedTerms:
    """Every piece of a model, before its weights are chosen.

    Attributes:
        inputs: What was fitted on.
        terms: Each term's fit, by name.
        tastes: Each source's map of ratings. There are none for a target with no scale.
        factors: The target's items × the factors of its residuals, and then its directions in the own map.
    """

    inputs: FitInputs
    terms: dict[str, TermFit]
    tastes: dict[str, TasteFit]
    factors: Matrix

    @classmethod
    def fit(cls, inputs: FitInputs, done: Callable[[float], None] = lambda fraction: None) -> Self:
        """Fits every kind of term to the `inputs`, and tells `done` the fraction of the work so far."""
        target, settings, terms = inputs.target, inputs.settings, dict[str, TermFit]()
        for kind in TERMS:
            for fit in kind.fit(replace(inputs, earlier=dict(terms))):
                terms[fit.term.name] = fit
                done(len(terms) / (len(terms) + 2))
        fitted = cls(replace(inputs, start={}), terms, {}, np.empty((target.width, 0), np.float32))
        if target.scale is None:
            return fitted
        fitter, maps = fitted.taste_fitter(), fitted.maps
        tastes = {
            each.name: fitter.fit_map(each, maps[each.name].canonical, settings) for each in inputs.sources
        }
        return replace(fitted, tastes=tastes, factors=fitter.fit_factors(settings))

    @property
    def maps(self) -> dict[str, CcaMapFit]:
        """The CCA maps by domain, with the target's last."""
        return {str(fit.term.domain): fit for fit in self.terms.values() if isinstance(fit, CcaMapFit)}

    @property
    def encoders(self) -> dict[str, Encoder]:
        """The maps' encoders by domain, with the target's last."""
        return {domain: fit.encoder for domain, fit in self.maps.items()}

    def taste_fitter(self) -> TasteFitter:
        """Returns what fits the ratings' parts, which describe each item by its row in the own map."""
        target = self.inputs.target
        return TasteFitter(target, self.maps[target.name].variants[0], self.inputs.settings.item_components)

    def default_weights(self) -> BlendWeights:
        """Returns the weights for when too few users can be held out to say better."""
        sources = len(self.inputs.sources)
        crowding = 0.6 * (1 - np.eye(sources + 1, dtype=np.float32))
        crowding[:, -1] = 0  # Nothing displaces a user's own ratings.
        return BlendWeights(
            {name: fit.default_weights for name, fit in self.terms.items()},
            DomainWeights(np.ones(sources + 1, np.float32), crowding, self.inputs.settings.half_trust),
            DomainWeights(np.ones(sources, np.float32), 1 - np.eye(sources, dtype=np.float32), 0.5),
            np.array([8, 10, 10], np.float32),
        )

    def with_users(self, inputs: FitInputs, users: Positions) -> Self:
        """Takes in those `users` of the `inputs` who were held out, and are too few for another fit."""
        terms = {name: fit.with_users(inputs, users) for name, fit in self.terms.items()}
        return replace(self, inputs=inputs, terms=terms)

    def model(self, weights: BlendWeights) -> Model:
        """Returns the model under these `weights`."""
        target, domains = self.inputs.target, [*self.inputs.sources, self.inputs.target]
        rated = np.flatnonzero(target.raters).astype(np.int32)
        decoders = {name: _of(rated, fit.decoder(weights.terms[name])) for name, fit in self.terms.items()}
        adding = {name for name, each in decoders.items() if _numbers(each).any()}
        terms = {
            name: fit.term for name, fit in self.terms.items() if name in adding or not fit.term.optional
        }
        # A domain whose terms add nothing has no weight, so that answers do not name it as a source.
        useful = {terms[name].domain for name in adding}
        return Model(
            "",
            target.name,
            {domain.name: domain.id for domain in domains},
            {domain.name: domain.scale for domain in domains},
            self.encoders,
            weights.domains.only(np.array([domain.name in useful for domain in domains])),
            terms,
            Ranker.build({name: decoders[name] for name in terms}, target.width),
            self.predictor(weights),
            {domain.name: domain.feedback for domain in domains},
            raters={domain.name: domain.raters for domain in domains} if self.inputs.settings.text else None,
        ).with_dislike_weights(weights.dislikes)

    def predictor(self, weights: BlendWeights) -> RatingPredictor | None:
        """Returns the rating predictor under these `weights`, or None for a target with no scale."""
        target = self.inputs.target
        if target.scale is None:
            return None
        own_loadings = np.column_stack([np.ones_like(target.raters), target.item_biases, self.factors])
        loadings = np.hstack([own_loadings[:, :0], *(fit.loadings for fit in self.tastes.values())])
        shares = target.raters / max(target.raters.sum(), 1)
        return RatingPredictor(
            *target.scale,
            target.biases,
            {source: fit.map for source, fit in self.tastes.items()},
            weights.rating_sources,
            loadings,
            own_loadings,
            weights.rating_ridges,
            np.concatenate([shares @ loadings, shares @ own_loadings]),
        )


def _of(items: Codes, decoder: Matrix | Rows) -> Decoder:
    return decoder if isinstance(decoder, Rows) else DenseDecoder(items, decoder[items])


def _numbers(decoder: Decoder) -> Matrix:
    return decoder.values if isinstance(decoder, Rows) else decoder.rows
