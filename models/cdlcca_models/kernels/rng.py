"""Random numbers that belong to the users, so that a fit is the same however they are cut into blocks."""

from collections.abc import Callable

import numpy as np

from cdlcca_models.kernels.arrays import Doubles, Matrix

_RUN = 2048  # users who share a generator


def noise(span: range, columns: int, seed: int) -> Matrix:
    """Returns so many `columns` of standard normal numbers for each user in `span`, from `seed`."""
    return _drawn(span, seed, 0, lambda random: random.standard_normal((_RUN, columns), np.float32))


def user_uniforms(span: range, seed: int) -> Doubles:
    """Returns a uniform number from 0 to 1 for each user in `span`, from `seed`."""
    return _drawn(span, seed, 1, lambda random: random.random(_RUN))


def _drawn(
    span: range, seed: int, stream: int, draw: Callable[[np.random.Generator], np.ndarray]
) -> np.ndarray:
    runs = range(span.start // _RUN, span.stop // _RUN + 1)
    drawn = np.concatenate([draw(np.random.default_rng([seed, stream, run])) for run in runs])
    return drawn[span.start % _RUN :][: len(span)]
