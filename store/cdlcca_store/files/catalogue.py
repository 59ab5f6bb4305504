"""Reads a file of items: titles, categories and hidden flags. An empty cell changes nothing."""

from collections.abc import Callable
from pathlib import Path
from unicodedata import normalize

import numpy as np

from cdlcca_store.errors import InvalidError, quoted
from cdlcca_store.files.cells import Problem, cell_text, read_ids
from cdlcca_store.files.formulas import unguard
from cdlcca_store.files.opening import ReadOptions, Understanding, open_table
from cdlcca_store.files.roles import ITEM_ROLES
from cdlcca_store.files.table import BadRows, Chunk, Table
from cdlcca_store.items import ItemUpdate, check_update

_ID, _TITLE, _CATEGORIES, _HIDDEN = ITEM_ROLES
# With the words that Excel writes for TRUE and FALSE in its commonest languages.
_TRUE = "1 true t yes y x wahr vrai verdadero verdadeiro vero waar истина"
_FALSE = "0 false f no n falsch faux falso onwaar ложь"
_FLAGS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)


def read_catalogue(
    path: Path, domain: str, options: ReadOptions, on_progress: Callable[[float], None]
) -> tuple[list[ItemUpdate], Understanding]:
    updates: list[ItemUpdate] = []
    skipped = BadRows()
    with open_table(path, ITEM_ROLES, options) as table:
        for parse, done in table.parts:
            found, bad = _check(parse(), table, domain)
            if bad.count and not options.skip_bad_rows:
                raise bad.refusal(table.unit)
            updates += found
            skipped += bad
            on_progress(done)
    return updates, Understanding(str(path), table, len(updates), skipped)


def _check(chunk: Chunk, table: Table, domain: str) -> tuple[list[ItemUpdate], BadRows]:
    names, index, bad_ids = read_ids(chunk.columns[_ID], _ID, guarded=table.is_delimited)
    cells = {role: column.to_pylist() for role, column in chunk.columns.items() if role is not _ID}
    divider = " " if _is_token_list(table) else "|"
    updates, reasons = {}, {}
    for row, name in enumerate(names.take(index).to_pylist()):
        texts = {
            role.name: normalize("NFC", cell_text(values[row], role) or "").strip()
            for role, values in cells.items()
        }
        if table.is_delimited:
            if cells and all(values[row] is None for values in cells.values()):
                reasons[row] = "The row has nothing but an id."  # a footer, more likely than an item
            texts = {role: unguard(text) for role, text in texts.items()}
        try:
            updates[row] = check_update(_update(ItemUpdate(domain=domain, item=name), texts, divider))
        except InvalidError as error:
            reasons[row] = str(error)
    good, bad = chunk.sift([bad_ids, Problem(np.array(list(reasons), dtype=np.intp), reasons.__getitem__)])
    return [updates[row] for row in np.flatnonzero(good).tolist()], bad


def _update(update: ItemUpdate, texts: dict[str, str], divider: str) -> ItemUpdate:
    if title := texts.get(_TITLE.name):
        update["title"] = title
    if categories := texts.get(_CATEGORIES.name):
        update["categories"] = [name for part in categories.split(divider) if (name := part.strip())]
    if hidden := texts.get(_HIDDEN.name):
        flag = _FLAGS.get(hidden.casefold().removesuffix(".0"))
        if flag is None:
            raise InvalidError(f"The hidden flag {quoted(hidden)} is neither true nor false.")
        update["hidden"] = flag
    return update


def _is_token_list(table: Table) -> bool:
    """RecBole puts spaces between categories, and says so in the header."""
    header, position = table.layout.header, table.layout.positions.get(_CATEGORIES)
    return bool(header) and position is not None and header[position].strip().endswith(":token_seq")
