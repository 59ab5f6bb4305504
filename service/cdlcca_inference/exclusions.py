"""Reads files of `user,item` rows that are not to be recommended again, such as an earlier batch."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from sys import intern

from cdlcca_store import InvalidError
from cdlcca_store.files.cells import read_ids
from cdlcca_store.files.opening import ReadOptions, open_table
from cdlcca_store.files.roles import ITEM, USER


def read_exclusions(paths: Iterable[Path]) -> dict[str, list[str]]:
    """By user, the items in the files at `paths`, which may be in any format that `import` reads."""
    excluded = defaultdict(list)
    for path in paths:
        with open_table(path, (USER, ITEM), ReadOptions()) as table:
            for chunk in (part.parse() for part in table.parts):
                (users, user_of, bad_users), (items, item_of, bad_items) = (
                    read_ids(chunk.columns[role], role, guarded=table.is_delimited) for role in (USER, ITEM)
                )
                good, bad = chunk.sift([bad_users, bad_items])
                if bad.count:
                    raise InvalidError(f"Some rows are bad.\n{bad.listing(table.unit)}")
                pairs = users.take(user_of[good]).to_pylist(), items.take(item_of[good]).to_pylist()
                for user, item in zip(*pairs, strict=True):
                    excluded[user].append(intern(item))  # one copy of an id that is in many lists
    return excluded
