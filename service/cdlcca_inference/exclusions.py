"""Reads files of `user,item` rows that are not to be recommended again, such as an earlier batch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat
from pathlib import Path
from sys import intern

import numpy as np

from cdlcca_models import Rows
from cdlcca_models.recommending import Recommender
from cdlcca_store import InvalidError
from cdlcca_store.files.cells import read_ids
from cdlcca_store.files.opening import ReadOptions, open_table
from cdlcca_store.files.roles import ITEM, USER, Role

_DOMAIN = Role("domain", ("domain",))


class Exclusions:
    """Some users' items. A row with no `domain` is of every target.

    Args:
        paths: Files in any format that `import` reads.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self._items: dict[str | None, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for path in paths:
            self._read(path)

    def rows(self, users: Sequence[str], recommender: Recommender) -> Rows:
        """Returns a row for each of the `users`, with the codes of their items in a
        `recommender`'s target.
        """
        anywhere, here = (self._items.get(domain, {}) for domain in (None, recommender.model.target))
        names = [[*anywhere.get(user, ()), *here.get(user, ())] for user in users]
        codes = recommender.catalogue.codes(name for each in names for name in each)
        return Rows(np.cumsum([0, *map(len, names)]), codes, np.zeros(len(codes), np.float32))

    def _read(self, path: Path) -> None:
        with open_table(path, (USER, ITEM, _DOMAIN), ReadOptions()) as table:
            for chunk in (part.parse() for part in table.parts):
                found = {
                    role: read_ids(cells, role, guarded=table.is_delimited)
                    for role, cells in chunk.columns.items()
                }
                good, bad = chunk.sift([problem for _, _, problem in found.values()])
                if bad.count:
                    raise InvalidError(f"Some rows are bad.\n{bad.listing(table.unit)}")
                ids = {role: names.take(index[good]).to_pylist() for role, (names, index, _) in found.items()}
                for user, item, domain in zip(
                    ids[USER], ids[ITEM], ids.get(_DOMAIN, repeat(None)), strict=False
                ):
                    self._items[domain][user].append(intern(item))  # one copy of an id that is in many lists
