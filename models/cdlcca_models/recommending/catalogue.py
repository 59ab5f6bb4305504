"""A domain's items in memory, so that an answer needs no query for names, titles or filters."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from cdlcca_models.kernels.arrays import NO_ITEM, Codes


def as_codes(codes: Iterable[int] = ()) -> Codes:
    """The item `codes` as an array."""
    return np.fromiter(codes, np.int32)


@dataclass(frozen=True)
class Catalogue:
    """It may lack items that were first rated after it was read. No answer holds those."""

    names: list[str] = field(default_factory=list)
    code_of: dict[str, int] = field(default_factory=dict)
    titles: dict[int, str | None] = field(default_factory=dict)
    listed: Codes = field(default_factory=as_codes)
    hidden: Codes = field(default_factory=as_codes)
    categories: dict[str, Codes] = field(default_factory=dict)

    def codes(self, names: Iterable[str]) -> Codes:
        """The code of each of the `names`, or NO_ITEM."""
        return as_codes(self.code_of.get(name, NO_ITEM) for name in names)
