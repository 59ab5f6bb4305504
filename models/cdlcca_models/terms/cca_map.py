"""The interest maps: which target items a user is likely to pick, from a source or from the target itself."""

from dataclasses import dataclass, replace

import numpy as np

from cdlcca_models.cca import schedule
from cdlcca_models.cca.composite import Encoder
from cdlcca_models.cca.lcca import Canonical
from cdlcca_models.cca.operand import Centred
from cdlcca_models.data.domain import DomainData, shared_users, widely_rated
from cdlcca_models.kernels.arrays import Matrix, Positions
from cdlcca_models.kernels.blocks import Blocks, Here
from cdlcca_models.kernels.linalg import add_scaled, gram, matmul
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.popularity import picks, tilt, walk


@dataclass(frozen=True)
class InterestFit:
    """An encoder, and the decoders between which held-out users choose."""

    encoder: Encoder
    decoders: list[Matrix]  # the paper's first, then smoother ones
    canonical: Canonical

    @property
    def emphases(self) -> Matrix:
        """Ways to weigh the components: all alike, by their correlations, and the leading few."""
        relative = self.canonical.correlations / self.canonical.correlations.max(initial=0)
        leading = np.exp(-np.arange(len(relative)) / 8, dtype=np.float32)
        return np.stack([np.ones_like(relative), relative**3, leading])

    def decoder(self, mix: Matrix) -> Matrix:
        """The sum of every decoder under every emphasis, weighted by `mix[decoder, emphasis]`."""
        mixed = np.zeros(self.decoders[0].shape, np.float32)
        for decoder, columns in zip(self.decoders, mix @ self.emphases, strict=True):
            add_scaled(mixed, decoder, columns)
        return mixed

    def with_users(
        self, source: DomainData, target: DomainData, users: Positions, settings: FitSettings
    ) -> "InterestFit":
        """Adds a few users to the paper's decoder, which is a sum over users. The encoder stays."""
        known = source.rows_of(users)
        shared = np.flatnonzero(known.sizes)
        rows, variates = target.rows_of(users[shared]), self.encoder.encode(known.take(shared))
        decoder = self.decoders[0].copy()
        add_scaled(decoder, _decoder(target, Here(rows), Here(variates), settings), tilt(target, settings))
        return replace(self, decoders=[decoder, *self.decoders[1:]])


def fit_own(target: DomainData, settings: FitSettings, start: InterestFit | None) -> InterestFit:
    """CD-LCCA with the target on both sides."""
    own = replace(
        settings,
        components=settings.own_components,
        ridge=settings.own_ridge,
        target_user_power=settings.own_user_power,
    )
    encoder, decoder, found = _fit(target, target, own, start)
    decoder *= tilt(target, settings)
    return InterestFit(encoder, [decoder], found)


def fit_cross(
    source: DomainData, target: DomainData, own: InterestFit, settings: FitSettings, start: InterestFit | None
) -> InterestFit:
    """CD-LCCA on the shared users. The target's other users smooth the decoder, in two ways."""
    encoder, decoder, found = _fit(source, target, settings, start)
    own_variates = own.canonical.source_variates.map(_of_shared_users, source.ratings, target.ratings)
    through_own = matmul(own.decoders[0], own_variates.sum(gram, found.source_variates))
    walked = walk(target, decoder)
    for each in (decoder, walked):
        each *= tilt(target, settings)
    return InterestFit(encoder, [decoder, walked, through_own], found)


def _fit(
    source: DomainData, target: DomainData, settings: FitSettings, start: InterestFit | None
) -> tuple[Encoder, Matrix, Canonical]:
    users = shared_users(source, target)
    source_rows, target_rows = (each.ratings.map(Rows.take, users) for each in (source, target))
    usable = widely_rated(source_rows, source.width, settings.least_raters)
    source_view = source.interest(
        settings.source_liking, settings.source_user_power, settings.source_item_power, usable
    )
    target_view = target.interest(
        settings.target_liking, settings.target_user_power, settings.target_item_power
    )
    x, y = Centred(source_view, source_rows), Centred(target_view, target_rows)
    found = schedule.solve(
        x, y, settings.components, settings.ridge, settings, start.canonical if start else None
    )
    decoder = _decoder(target, target_rows, found.source_variates, settings)
    return x.encoder(found.source_weights), decoder, found


def _decoder(
    target: DomainData, rows: Blocks[Rows], variates: Blocks[Matrix], settings: FitSettings
) -> Matrix:
    """N·Wy is tall, so take the left inverse that CCA's constraint gives: P·Wy⁻¹·N⁻¹ = (X·M·Wx)ᵀ·Y."""
    return picks(target, rows, settings).sum(Rows.transpose_times, variates, target.width)


def _of_shared_users(own_variates: Matrix, source: Rows, target: Rows) -> Matrix:
    return own_variates.compress(source.sizes[target.sizes > 0], axis=0)
