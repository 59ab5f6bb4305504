"""Ids that are all written like `12.0`, as pandas saves a column of whole numbers that has a gap in it."""

import re
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

WITH_POINT = re.compile(r"-?\d{1,15}[.,]0+")

_FIRST_LOOK = 100


def without_points(parts: Sequence[pa.Array]) -> list[pa.Array] | None:
    """The `parts` of a column of ids with `12` for `12.0`, or None unless all are written that way."""
    names = pa.chunked_array(parts, pa.string())
    for some in (names[:_FIRST_LOOK], names):  # An empty name stands for a bad row.
        if not pc.all(pc.match_substring_regex(some, f"^({WITH_POINT.pattern})?$")).as_py():
            return None
    return [pc.replace_substring_regex(part, "[.,]0+$", "") for part in parts]
