"""The interest maps: which target items a user is likely to pick, from a source or from the target itself."""

from dataclasses import dataclass, replace

import numpy as np

from cdlcca_models.arrays import Mask, Matrix, Positions, Vector
from cdlcca_models.composite import Encoder
from cdlcca_models.fitting import lcca
from cdlcca_models.fitting.columns import column_counts
from cdlcca_models.fitting.domain import Domain
from cdlcca_models.fitting.operand import Centred
from cdlcca_models.fitting.tall import gram, turned
from cdlcca_models.rows import Rows
from cdlcca_models.settings import Settings

_WARM_SWEEPS = 2


@dataclass(frozen=True)
class InterestFit:
    """An encoder, and the decoders between which held-out users choose."""

    encoder: Encoder
    decoders: list[Matrix]  # the paper's first, then smoother ones
    correlations: Vector
    target_weights: Matrix  # where a later fit on nearly the same users can start

    @property
    def emphases(self) -> Matrix:
        """Ways to weigh the components: all alike, by their correlations, and the leading few."""
        relative = self.correlations / self.correlations.max(initial=0)
        return np.stack(
            [np.ones_like(relative), relative**3, np.exp(-np.arange(len(relative)) / 8, dtype="f4")]
        )

    def decoder(self, mix: Matrix) -> Matrix:
        """The sum of every decoder under every emphasis, weighted by `mix[decoder, emphasis]`."""
        mixed = np.zeros_like(self.decoders[0])
        for decoder, columns in zip(self.decoders, mix @ self.emphases, strict=True):
            mixed += decoder * columns
        return mixed


def fit_own(target: Domain, settings: Settings, start: InterestFit | None) -> tuple[InterestFit, Matrix]:
    """CD-LCCA with the target on both sides. Also gives the variates of the target's users."""
    own = replace(
        settings,
        components=settings.own_components,
        ridge=settings.own_ridge,
        target_user_power=settings.own_user_power,
    )
    encoder, decoder, found = _fit(target, target, own, start)
    decoders = [decoder * _tilt(target, settings)]
    return InterestFit(encoder, decoders, found.correlations, found.target_weights), found.source_variates


def fit_cross(
    source: Domain,
    target: Domain,
    own: tuple[InterestFit, Matrix],
    settings: Settings,
    start: InterestFit | None,
) -> InterestFit:
    """CD-LCCA on the shared users. The target's other users smooth the decoder, in two ways."""
    encoder, decoder, found = _fit(source, target, settings, start)
    own_fit, own_variates = own
    shared_variates = own_variates[source.active[target.active]]
    through_own = turned(own_fit.decoders[0], gram(shared_variates, found.source_variates))
    tilt = _tilt(target, settings)
    decoders = [decoder * tilt, walk(target, decoder) * tilt, through_own]
    return InterestFit(encoder, decoders, found.correlations, found.target_weights)


def fit_priors(target: Domain, shared: Positions, settings: Settings) -> Matrix:
    """What is known before any rating, as columns between which held-out users choose.

    The shared users' mean row of Y, the same walked, the same leaning to well-liked items, and everyone's.
    """

    def mean_row(users: Positions) -> Matrix:
        weights = np.full((len(users), 1), 1 / max(len(users), 1), np.float32)
        return _picks(target, target.ratings.take(users), settings).transpose_times(weights, target.width)

    everyone = mean_row(np.flatnonzero(target.active))
    plain = mean_row(shared) if len(shared) else everyone
    return np.hstack([plain, walk(target, plain), plain * np.exp(target.item_offsets)[:, None], everyone])


def walk(target: Domain, scores: Matrix) -> Matrix:
    """One random step from item to user to item, so that users who are not shared count too."""
    by_user = target.interest(0, 1, 1).weigh(target.ratings)[0].times(scores)
    return target.interest(0, 0, 0).weigh(target.ratings)[0].transpose_times(by_user, target.width)


def shared_users(source: Domain, target: Domain) -> Positions:
    return np.flatnonzero(source.active & target.active)


def widely_rated(rows: Rows, width: int, settings: Settings) -> Mask:
    return column_counts(rows, width) >= settings.least_raters


def _fit(
    source: Domain, target: Domain, settings: Settings, start: InterestFit | None
) -> tuple[Encoder, Matrix, lcca.Canonical]:
    users = shared_users(source, target)
    source_rows, target_rows = source.ratings.take(users), target.ratings.take(users)
    usable = widely_rated(source_rows, source.width, settings)
    source_view = source.interest(
        settings.source_liking, settings.source_user_power, settings.source_item_power, usable
    )
    target_view = target.interest(
        settings.target_liking, settings.target_user_power, settings.target_item_power
    )
    x, y = Centred(source_view, source_rows), Centred(target_view, target_rows)

    k, ridge, seed = settings.components, settings.ridge, settings.seed
    if start is not None and len(start.correlations) == k:  # a narrower start could not widen
        found = lcca.solve(x, y, k, ridge, _WARM_SWEEPS, seed, start.target_weights)
    else:
        found = lcca.solve(x, y, k, ridge, settings.sweeps, seed)

    # N·Wy is tall, so take the left inverse that CCA's constraint gives: then P·Wy⁻¹·N⁻¹ = (X·M·Wx)ᵀ·Y.
    decoder = _picks(target, target_rows, settings).transpose_times(found.source_variates, target.width)
    return x.encoder(found.source_weights), decoder, found


def _tilt(target: Domain, settings: Settings) -> Matrix:
    """A popular item's decoder row is long just for its popularity, which the prior has counted already."""
    raters = np.maximum(target.raters, 1)
    tilt: Matrix = (raters / np.average(raters, weights=raters))[:, None] ** np.float32(-settings.tilt)
    return tilt


def _picks(target: Domain, rows: Rows, settings: Settings) -> Rows:
    """Y for the decoder. Its rows sum to about 1, so a score reads as the chance of being the next pick."""
    entries, counts = target.interest(settings.decoder_liking, settings.decoder_user_power, 0).weigh(rows)
    if len(counts):
        entries.values[:] /= (counts ** (1 - settings.decoder_user_power)).mean()
    return entries
