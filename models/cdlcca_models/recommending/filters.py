"""The filters that are the same for every user, as one mask over a catalogue's items."""

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Mask
from cdlcca_models.recommending.catalogue import Catalogue
from cdlcca_models.recommending.columns import keys_of
from cdlcca_models.recommending.options import Options
from cdlcca_models.recommending.rules import parse_where

_MASKS_KEPT = 32


class ItemFilter:
    """Works out which items a list may hold.

    Args:
        catalogue: The items. Those that are hidden never pass.
        size: How long each mask is. It is at least the catalogue's size.
    """

    def __init__(self, catalogue: Catalogue, size: int) -> None:
        self._catalogue = catalogue
        self._visible = ~np.pad(catalogue.hidden, (0, size - catalogue.size))
        self._recent: dict[tuple[tuple[str, ...], tuple[str, ...]], Mask] = {}

    def passing(self, options: Options, allowed: Mask | None = None) -> Mask:
        """Returns those of the `allowed` items that pass the filters in `options`.

        Do not write to the result.
        """
        passing = self._by_attributes(options) if options.category or options.where else self._visible
        if options.exclude:
            passing = passing & ~self._mask(self._catalogue.codes(options.exclude))
        if options.candidates is not None:
            passing = passing & self._mask(self._catalogue.codes(options.candidates))
        if allowed is not None:
            passing = passing & np.pad(allowed[: len(passing)], (0, max(len(passing) - len(allowed), 0)))
        return passing

    def _by_attributes(self, options: Options) -> Mask:
        """A site sends the same few rules with every request, so their masks are kept."""
        key = tuple(options.category), tuple(options.where)
        if (passing := self._recent.get(key)) is None:
            passing = self._visible.copy()
            if options.category:
                wanted = keys_of(name.casefold() for name in options.category).tolist()
                passing &= self._mask(self._catalogue.categories.holders(wanted))
            for condition in map(parse_where, options.where):
                if column := self._catalogue.column(condition.attribute):
                    passing &= condition.holds(column, len(passing))
            if len(self._recent) >= _MASKS_KEPT:
                self._recent.clear()
            self._recent[key] = passing
        return passing

    def _mask(self, codes: Codes) -> Mask:
        mask = np.zeros_like(self._visible)
        mask[codes[codes >= 0]] = True
        return mask
