"""Popularity: what is known of a user's picks before they have rated anything."""

from collections.abc import Iterable

import numpy as np

from cdlcca_models.data.picks import walk
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.arrays import Doubles, Matrix, Positions, Vector
from cdlcca_models.kernels.rows import Rows
from cdlcca_models.terms.term import FitInputs, Share, Term, TermFit
from cdlcca_models.users import EncodedUsers

_DEFAULT_WEIGHTS = np.array([0.35, 0.35, 0.15, 0.15], np.float32)


class Popularity(Term):
    """The prior: the mean row of Y, which every user gets alike."""

    kind = "popularity"

    @classmethod
    def fit(cls, inputs: FitInputs) -> Iterable[TermFit]:
        """Fits four variants of the prior to the `inputs`.

        They are the shared users' mean row, that row after a random-walk step, that row leaning towards
        well-liked items, and everyone's mean row.
        """
        target, settings = inputs.target, inputs.settings
        weighting = target.weighting(settings.decoder_liking, settings.decoder_user_power, 0)
        sums, masses = target.ratings.sum(_group_sums, weighting, *(each.ratings for each in inputs.sources))
        groups = [0 if masses[0] else 1, 1]
        shared, everyone = ((sums[:, [group]] / masses[group]).astype(np.float32) for group in groups)
        variants = shared, walk(target, shared), shared * np.exp(target.item_biases)[:, None], everyone
        return [_PopularityFit(cls(), variants, _DEFAULT_WEIGHTS)]

    def encode(self, users: EncodedUsers) -> Matrix:
        """Returns the only feature, a 1, for each of the `users`."""
        return np.ones((len(users), 1), np.float32)

    def explain(self, user: EncodedUsers, row: Vector) -> Share:
        """Returns the item's `row` as baseline, since no rating of the `user` moves it."""
        return Share(float(row[0]), {})


class _PopularityFit(TermFit):
    def with_users(self, inputs: FitInputs, users: Positions) -> TermFit:
        (refitted,) = Popularity.fit(inputs)
        return refitted


def _group_sums(ratings: Rows, weighting: Weighting, *sources: Rows) -> tuple[Matrix, Doubles]:
    """Of the shared users and of everyone: the sum of their rows, and of their rows' masses."""
    groups = np.column_stack([ratings.sizes > 0] * 2).astype(np.float32)
    groups[:, 0] *= np.any([source.sizes for source in sources], axis=0)
    masses = ratings.sizes ** (1 - weighting.user_power) @ groups
    return weighting.entries(ratings).transpose_matmul(groups, len(weighting.item_weights)), masses
