"""The CCA maps: which target items a user is likely to pick, from a source or from the target itself."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from cdlcca_models.cca import schedule
from cdlcca_models.cca.composite import Encoder
from cdlcca_models.cca.lcca import Canonical
from cdlcca_models.cca.operand import Centred
from cdlcca_models.data.domain import DomainData, shared_users, widely_rated
from cdlcca_models.data.interactions import Interactions
from cdlcca_models.data.picks import picks, tilt, walk
from cdlcca_models.kernels.arrays import CodeTable, Matrix, Positions, Vector
from cdlcca_models.kernels.blocks import Blocks, LocalBlocks
from cdlcca_models.kernels.linalg import add_scaled, gram, matmul
from cdlcca_models.kernels.pairs import dense_at
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.settings import FitSettings
from cdlcca_models.terms.term import FitInputs, Share, Term, TermFit
from cdlcca_models.users import EncodedUsers

# Each has a row for each form of the decoder, and a column for each emphasis.
_CROSS_WEIGHTS = np.array([[0.3, 0.5, 0], [0.3, 0.5, 0], [0.2, 0.2, 0]], np.float32).ravel()
_OWN_WEIGHTS = np.array([0.8, 0.5, 0.3], np.float32)


@dataclass(frozen=True)
class CcaMap(Term):
    """Equation 4 from one domain to the target: the user's canonical variates times the item's row."""

    kind = "map"
    domain: str = field()

    @classmethod
    def fit(cls, inputs: FitInputs) -> Iterable[TermFit]:
        """Returns each source's map, and then the own map."""
        own = fit_own(inputs)
        for source in inputs.sources:
            yield fit_cross(source, own, inputs)
        yield own

    def encode(self, users: EncodedUsers) -> Matrix:
        """Returns the variates of the `users` in this domain."""
        return users.variates[self.domain]

    def explain(self, user: EncodedUsers, row: Vector) -> Share:
        """Splits the `user`'s score for the item with this `row`.

        Each rating adds its entry times its item's weights, and the centring is the baseline.
        """
        encoder, entries = user.encoders[self.domain], user.entries[self.domain]
        contributions = entries.values * (encoder.weights_of(entries.items) @ row)
        return Share(-float(encoder.centre @ row), {self.domain: contributions})


@dataclass(frozen=True)
class CcaMapFit(TermFit):
    """A map's encoder and solution. Its variants are forms of the decoder, each under three emphases."""

    encoder: Encoder
    canonical: Canonical

    def variant_scores(self, features: Matrix | Rows, items: CodeTable) -> list[Matrix]:
        """Returns each form's scores under each emphasis."""
        emphasised = [features * emphasis for emphasis in self._emphases]
        return [dense_at(each, form, items) for form in self.variants for each in emphasised]

    def decoder(self, weights: Vector) -> Matrix:
        """Returns the sum of every form under every emphasis, times its one of the `weights`."""
        mixed, scales = np.zeros(self.variants[0].shape, np.float32), weights.reshape(-1, 3) @ self._emphases
        for form, columns in zip(self.variants, scales, strict=True):
            add_scaled(mixed, form, columns)
        return mixed

    def with_users(self, inputs: FitInputs, users: Positions) -> TermFit:
        """Adds the `users` to the paper's decoder, which is a sum over users. The encoder stays."""
        target, settings = inputs.target, inputs.settings
        source = next(each for each in (*inputs.sources, target) if each.name == self.term.domain)
        known = source.rows_of(users)
        shared = np.flatnonzero(known.sizes)
        rows, variates = target.rows_of(users[shared]), self.encoder.encode(known.take(shared))
        decoder = self.variants[0].copy()
        add_scaled(
            decoder,
            _decoder(target, LocalBlocks(rows), LocalBlocks(variates), settings),
            tilt(target, settings),
        )
        return replace(self, variants=[decoder, *self.variants[1:]])

    @property
    def _emphases(self) -> Matrix:
        """Ways to weigh the components: all alike, by their correlations, and the leading few."""
        relative = self.canonical.correlations / self.canonical.correlations.max(initial=0)
        leading = np.exp(-np.arange(len(relative)) / 8, dtype=np.float32)
        return np.stack([np.ones_like(relative), relative**3, leading])


def fit_own(inputs: FitInputs) -> CcaMapFit:
    """Returns the own map: CD-LCCA with the target of the `inputs` on both sides."""
    target, settings = inputs.target, inputs.settings
    own = replace(
        settings,
        components=settings.own_components,
        ridge=settings.own_ridge,
        target_user_power=settings.own_user_power,
    )
    encoder, decoder, found = _solve(target, replace(inputs, settings=own))
    decoder *= tilt(target, settings)
    return CcaMapFit(CcaMap(target.name), [decoder], _OWN_WEIGHTS, encoder, found)


def fit_cross(source: DomainData, own: CcaMapFit, inputs: FitInputs) -> CcaMapFit:
    """Returns the map of a `source`, from its shared users.

    A walk and the `own` map each give a smoother form.
    """
    target = inputs.target
    encoder, decoder, found = _solve(source, inputs)
    own_variates = own.canonical.source_variates.map(_of_shared_users, source.ratings, target.ratings)
    through_own = matmul(own.variants[0], own_variates.sum(gram, found.source_variates))
    walked = walk(target, decoder)
    for each in (decoder, walked):
        each *= tilt(target, inputs.settings)
    return CcaMapFit(CcaMap(source.name), [decoder, walked, through_own], _CROSS_WEIGHTS, encoder, found)


def _solve(source: DomainData, inputs: FitInputs) -> tuple[Encoder, Matrix, Canonical]:
    target, settings, start = inputs.target, inputs.settings, inputs.start.get(CcaMap(source.name).name)
    users = shared_users(source, target)
    source_rows, target_rows = (
        each.ratings.map(Interactions.take_untimed, users) for each in (source, target)
    )
    usable = widely_rated(source_rows, source.width, settings.least_raters)
    of_source = settings.source_liking, settings.source_user_power, settings.source_item_power
    of_target = settings.target_liking, settings.target_user_power, settings.target_item_power
    x = Centred(source.weighting(*of_source, usable), source_rows)
    y = Centred(target.weighting(*of_target), target_rows)
    earlier = start.canonical if isinstance(start, CcaMapFit) else None
    found = schedule.solve(x, y, settings.components, settings.ridge, settings, earlier)
    decoder = _decoder(target, target_rows, found.source_variates, settings)
    return x.encoder(found.source_weights), decoder, found


def _decoder(
    target: DomainData, rows: Blocks[Rows], variates: Blocks[Matrix], settings: FitSettings
) -> Matrix:
    """N·Wy is tall, so take the left inverse that CCA's constraint gives: P·Wy⁻¹·N⁻¹ = (X·M·Wx)ᵀ·Y."""
    return picks(target, rows, settings).sum(Rows.transpose_matmul, variates, target.width)


def _of_shared_users(own_variates: Matrix, source: Rows, target: Rows) -> Matrix:
    return own_variates.compress(source.sizes[target.sizes > 0], axis=0)
