"""A domain's items in memory, so that an answer needs no query for names, titles or filters."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from cdlcca_models.arrays import Codes
from cdlcca_store import Item


class Catalogue:
    """It may lack items that were first rated after it was read. No answer holds those."""

    def __init__(self, listed: Sequence[Item], names: list[str]) -> None:
        self.names = names
        self.code_of = {name: code for code, name in enumerate(names)}
        self.titles = {item.code: item.title for item in listed}
        self.listed = _codes(item.code for item in listed)
        self.hidden = _codes(item.code for item in listed if item.hidden)
        members = defaultdict(list)
        for item in listed:
            for category in item.categories:
                members[category].append(item.code)
        self.categories = {category: _codes(codes) for category, codes in members.items()}

    def codes(self, names: Iterable[str]) -> Codes:
        """With -1 for a name that is not here."""
        return _codes(self.code_of.get(name, -1) for name in names)


def _codes(codes: Iterable[int]) -> Codes:
    return np.fromiter(codes, np.int32)
