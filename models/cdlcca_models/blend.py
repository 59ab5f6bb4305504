"""The few numbers that act after the fit, and so can be chosen on held-out users at little cost."""

from dataclasses import dataclass, field

from cdlcca_models.domain_weights import DomainWeights
from cdlcca_models.kernels.arrays import Vector


@dataclass(frozen=True)
class BlendWeights:
    """How a fit's pieces are put together.

    Attributes:
        terms: By a term's name, the weights of its variants.
        domains: How much each domain counts towards a score. The sources come first, and the target last.
        rating_sources: How much each source counts towards a predicted rating.
        rating_ridges: On a user's own bias, on how far they follow the crowd, and on their factors.
        dislikes: By domain, the weight of a dislike, where it is not the one that the fit used.
    """

    terms: dict[str, Vector]
    domains: DomainWeights
    rating_sources: DomainWeights
    rating_ridges: Vector
    dislikes: dict[str, float] = field(default_factory=dict)
