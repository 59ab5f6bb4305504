"""How much each domain's ratings count for one user."""

from dataclasses import dataclass, replace

import numpy as np

from cdlcca_models.kernels.arrays import Mask, Matrix, Vector


@dataclass(frozen=True)
class DomainWeights:
    """weight = base · trust / (1 + Σ over the other domains of crowding · √(their n / (n + half_trust))).

    n is the user's number of usable ratings in a domain, and trust = n / (n + half_trust). Without trust, a
    user with one rating does worse than the popular list. Crowding is there because two domains tell partly
    the same story, so their plain sum would overshoot.
    """

    base_weights: Vector
    crowding: Matrix  # [a, b]: how far evidence from domain a displaces domain b's
    half_trust: float

    def only(self, useful: Mask) -> "DomainWeights":
        """Returns the weights in which domains that are not `useful` count for nothing and displace none."""
        return replace(
            self, base_weights=self.base_weights * useful, crowding=self.crowding * useful[:, None]
        )

    def trust(self, counts: Matrix) -> Matrix:
        """Returns n / (n + half_trust) for each number n of ratings in `counts`."""
        return counts / (counts + self.half_trust)

    def weights(self, counts: Matrix) -> Matrix:
        """Returns each domain's weight for each user, from their `counts` of ratings as users × domains."""
        # Not `@`, which rounds a user's row differently alone and in a batch.
        others = (np.sqrt(counts)[:, :, None] * self.crowding).sum(1)
        crowded = 1 + others / np.sqrt(counts + self.half_trust)
        weights: Matrix = self.base_weights * self.trust(counts) / crowded
        return weights
