"""The few numbers that act after the fit, and so can be chosen on held-out users at little cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cdlcca_models.blend import Blend
from cdlcca_models.kernels.arrays import Matrix, Vector


@dataclass(frozen=True)
class Gains:
    """Wherever there is a place for each domain, the sources come first and the target last."""

    priors: Vector  # the share of each of the priors
    mixes: list[Matrix]  # for each domain's map: [decoder, emphasis]
    neighbours: float
    blend: Blend
    taste_blend: Blend  # of the sources alone
    own_ridges: Vector  # on a user's generosity, on their following the crowd, and on their factors

    @classmethod
    def default(cls, sources: int, half_trust: float) -> Self:
        """For when too few users can be held out to say better."""
        cross = np.array([[0.3, 0.5, 0], [0.3, 0.5, 0], [0.2, 0.2, 0]], np.float32)
        own = np.array([[0.8, 0.5, 0.3]], np.float32)
        crowding = np.full((sources + 1, sources + 1), 0.6, np.float32)
        crowding[:, -1] = 0  # nothing displaces a user's own ratings
        np.fill_diagonal(crowding, 0)
        return cls(
            priors=np.array([0.35, 0.35, 0.15, 0.15], np.float32),
            mixes=[*[cross] * sources, own],
            neighbours=0.5,
            blend=Blend(np.ones(sources + 1, np.float32), crowding, half_trust),
            taste_blend=Blend(np.ones(sources, np.float32), 1 - np.eye(sources, dtype=np.float32), 0.5),
            own_ridges=np.array([8, 10, 10], np.float32),
        )
