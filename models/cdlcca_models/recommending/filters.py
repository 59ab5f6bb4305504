"""The filters that are the same for every user, as one mask over a catalogue's items."""

import numpy as np

from cdlcca_models.kernels.arrays import Codes, Mask
from cdlcca_models.recommending.catalogue import Catalogue
from cdlcca_models.recommending.options import Options


def apply_filters(allowed: Mask, catalogue: Catalogue, options: Options) -> Mask:
    """Those of the `allowed` items of the `catalogue` that pass every filter in `options`."""
    if options.exclude:
        allowed = allowed & ~_mask(len(allowed), catalogue.codes(options.exclude))
    if options.candidates is not None:
        allowed = allowed & _mask(len(allowed), catalogue.codes(options.candidates))
    if options.category:
        names = catalogue.categories.keys() & options.category
        allowed = allowed & _mask(len(allowed), *(catalogue.categories[name] for name in names))
    return allowed


def _mask(size: int, *groups: Codes) -> Mask:
    mask = np.zeros(size, bool)
    for codes in groups:
        mask[codes[codes >= 0]] = True
    return mask
