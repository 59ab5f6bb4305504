"""How many sweeps the solver makes, and on which users."""

from cdlcca_models.cca import lcca
from cdlcca_models.cca.operand import Centred
from cdlcca_models.data.sampling import Sample, sample_users
from cdlcca_models.data.weighting import Weighting
from cdlcca_models.kernels.memory import aligned_copy
from cdlcca_models.settings import FitSettings

_WARM_SWEEPS = 2  # On sparse data one is too few to take in the users that a fold lacked.


def solve(
    x: Centred, y: Centred, k: int, ridge: float, settings: FitSettings, start: lcca.Canonical | None = None
) -> lcca.Canonical:
    """Solves a CCA by the cheapest route that suits the data.

    On large data it solves for a sample of the users first, and then refines that on all of them.

    Args:
        x: The source's view.
        y: The target's view, of the same users.
        k: The most components to find.
        ridge: The ridge on each covariance.
        settings: The numbers of sweeps, the size of the sample, and the seed.
        start: A solution for nearly the same users, to go on from.

    Returns:
        The solution.
    """
    if start is not None and len(start.correlations) == k:  # a narrower start could not widen
        source, target = aligned_copy(start.source_weights), aligned_copy(start.target_weights)
        return lcca.refine(x, y, source, target, ridge, _WARM_SWEEPS)
    users = sample_users(x.shape[0], max(x.size, y.size), settings)
    if users is None:
        return lcca.solve(x, y, k, ridge, settings.sweeps, settings.seed)

    samples = [Sample(each.entries, each.shape[1], users) for each in (x, y)]
    small_x, small_y = (Centred(Weighting.plain(each.width), each.entries) for each in samples)
    rough = lcca.solve(small_x, small_y, k, ridge, settings.sweeps, settings.seed)
    source, target = map(Sample.widened, samples, (rough.source_weights, rough.target_weights))
    return lcca.refine(x, y, source, target, ridge, settings.final_sweeps)
