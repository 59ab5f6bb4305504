"""Minimises convex functions of a few bounded variables, for less than it costs to import SciPy."""

from collections.abc import Callable

import numpy as np

from cdlcca_models.kernels.arrays import Doubles

_MOST_STEPS, _MOST_HALVINGS = 100, 30
_ENOUGH_GAIN = 1e-7  # of the function's value


def non_negative_minimum(gram: Doubles, products: Doubles) -> Doubles:
    """Minimises xᵀGx / 2 − pᵀx over x ≥ 0, by block principal pivoting.

    Args:
        gram: G, which must be positive definite.
        products: p.

    Returns:
        The best x.
    """
    free, fewest = products > 0, len(products) + 1
    rounding = 1e-10 * np.abs(products).max(initial=0)
    while True:
        found = np.zeros(len(products))
        found[free] = np.linalg.solve(gram[free][:, free], products[free])
        wrong = np.flatnonzero(np.where(free, found < 0, products - gram @ found > rounding))
        if not len(wrong):
            return found
        # Moving all the wrong variables at once is quick but can cycle. Moving only the last cannot.
        free[wrong if len(wrong) < fewest else wrong[-1]] ^= True
        fewest = min(fewest, len(wrong))


def bounded_minimum(
    loss: Callable[[Doubles], float],
    derivatives: Callable[[Doubles], tuple[Doubles, Doubles]],
    start: Doubles,
    least: Doubles,
) -> Doubles:
    """Minimises a strictly convex function above lower bounds, by Newton's method.

    Args:
        loss: The function.
        derivatives: Gives its gradient and its Hessian at a point.
        start: The first point, which must be within the bounds.
        least: The least that each variable may be, or minus infinity.

    Returns:
        The best point.
    """
    point, value = start, loss(start)
    for _ in range(_MOST_STEPS):
        gradient, hessian = derivatives(point)
        # This bounds a free variable too, but only for one step, and well beyond a useful one.
        floor = np.maximum(least, point - 100)
        move = floor + non_negative_minimum(hessian, hessian @ (point - floor) - gradient) - point
        if -gradient @ move <= _ENOUGH_GAIN * max(abs(value), 1):
            break
        for _ in range(_MOST_HALVINGS):
            if (lower := loss(point + move)) <= value + gradient @ move / 10:
                break
            move /= 2
        else:
            break  # Rounding hides any further gain.
        point, value = point + move, lower
    return point
