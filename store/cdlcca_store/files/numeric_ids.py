"""Ids that are all written like `12.0`, as pandas saves a column of whole numbers that has a gap in it."""

import re
from collections.abc import Sequence
from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from cdlcca_store.files.numbers import all_match

WITH_POINT = re.compile(r"-?\d{1,15}[.,]0+")

_FROM_NUMPY = r"\d\.\d{18}e\+(0\d|1[0-4])"  # This is how `savetxt` writes them.


def without_points(parts: Sequence[pa.Array]) -> list[pa.Array] | None:
    """Returns the `parts` of a column of ids with `12` for `12.0`, or None unless all are
    written that way.
    """
    names = pa.chunked_array(parts, pa.string())
    if all_match(names, f"({WITH_POINT.pattern})?"):  # An empty name stands for a bad row.
        return [pc.replace_substring_regex(part, "[.,]0+$", "") for part in parts]
    if all_match(names, f"({_FROM_NUMPY})?"):
        with suppress(pa.ArrowInvalid):  # The cast refuses numbers that are not whole.
            numbers = (pc.if_else(pc.equal(part, ""), None, part).cast(pa.float64()) for part in parts)
            return [each.cast(pa.int64()).cast(pa.string()).fill_null("") for each in numbers]
    return None
