"""Turns a column of ratings into numbers: stars, thumbs in words, and the ways of writing "not rated"."""

import math
import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.cells import NO_VALUE, BadCells, Distinct, cell_text, plain_numbers, tidy
from cdlcca_store.files.options import ReadOptions
from cdlcca_store.files.roles import RATING
from cdlcca_store.scale import Scale

THUMBS = dict.fromkeys(
    ["up", "thumbs up", "thumbs_up", "like", "liked", "yes", "y", "true", "positive", "recommended", "👍"],
    True,
)
THUMBS |= dict.fromkeys(
    [
        "down",
        "thumbs down",
        "thumbs_down",
        "dislike",
        "disliked",
        "no",
        "n",
        "false",
        "negative",
        "not recommended",
        "👎",
    ],
    False,
)
"""Words for a thumb, in lower case, and whether it is up."""

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def read_numbers(
    column: pa.Array, scale: Scale | None, options: ReadOptions
) -> tuple[NDArray[np.float64], BadCells]:
    """Reads a column of ratings as they are written.

    Args:
        column: The cells.
        scale: Their scale, if it is known. On one that ends at 1, words for thumbs are its two ends.
        options: The values that mean "seen, not rated", and how to word advice.

    Returns:
        The ratings with NaN for none, and the cells that cannot be read.
    """
    unrated = {tidy(value) for given in options.unrated for value in given.split(",")}

    def parse(value: object) -> float:
        text = tidy(cell_text(value, RATING) or "")
        if text in NO_VALUE or text in unrated:
            return math.nan
        if text in THUMBS and scale and scale.high == 1:
            return scale.high if THUMBS[text] else scale.low
        if not _NUMBER.fullmatch(text):
            hint = f" For thumbs, give {options.wording.option('scale', '0:1')}." * (text in THUMBS)
            raise InvalidError(f"The rating {quoted(value)} is not a number.{hint}")
        if scale and scale.high >= 1000 and _MAYBE_THOUSANDS.fullmatch(text):
            raise InvalidError(f"The comma in the rating {text} could mark decimals or thousands.")
        return float(text.replace(",", "."))

    distinct = Distinct(column)
    numbers = plain_numbers(distinct.values)
    if numbers is None:
        numbers = np.array(distinct.convert(range(len(distinct.values)), parse, math.nan), dtype=np.float64)
    numbers = np.where(
        np.isin(numbers, [float(each) for each in unrated if _NUMBER.fullmatch(each)]), np.nan, numbers
    )
    return numbers[distinct.index], distinct.problem()
