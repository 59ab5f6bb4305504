"""How much each domain's ratings count for one user."""

from dataclasses import dataclass

from cdlcca_models.arrays import Matrix, Vector


@dataclass(frozen=True)
class Blend:
    """weight = gain · trust / (1 + Σ other's trust · crowding), with trust = n / (n + half_trust).

    Without trust, a user with one rating does worse than the popular list. Crowding is there because two
    domains tell partly the same story, so their plain sum would overshoot.
    """

    gains: Vector
    crowding: Matrix  # [a, b]: how far evidence from domain a displaces domain b's
    half_trust: float

    def trust(self, counts: Matrix) -> Matrix:
        return counts / (counts + self.half_trust)

    def weights(self, counts: Matrix) -> Matrix:
        """From each user's number of usable ratings in each domain."""
        trust = self.trust(counts)
        weights: Matrix = self.gains * trust / (1 + trust @ self.crowding)
        return weights
