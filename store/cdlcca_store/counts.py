"""Tells counts, such as plays or hours, from ratings. A low count is a little liking, and never a dislike."""

import numpy as np
from numpy.typing import NDArray

from cdlcca_store.scale import Scale

_WIDEST_RATINGS = 10  # no scale up to 0:10 is taken for counts
_BOTTOM = 0.2  # of the scale


def may_be_counts(scale: Scale | None) -> bool:
    """Returns whether the `scale` is wide enough for counts, and has no negative part."""
    return scale is not None and scale.low >= 0 and scale.high - scale.low > _WIDEST_RATINGS


def look_like_counts(values: NDArray[np.float32], scale: Scale | None) -> bool:
    """Returns whether the `scale` is wide, and most of the `values`, NaN aside, lie in its lowest fifth."""
    if scale is None or not may_be_counts(scale):
        return False
    edge = scale.low + _BOTTOM * (scale.high - scale.low)
    return bool(np.count_nonzero(values <= edge) > np.count_nonzero(values > edge))
